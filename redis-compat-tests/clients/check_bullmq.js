// BullMQ: plain, prioritised, delayed, retried and failing jobs, and a flow.
import assert from 'node:assert/strict';
import { FlowProducer, Queue, QueueEvents, Worker } from 'bullmq';
import { address as connection, eventually } from './support.js';

const queue = new Queue('work', { connection });
const events = new QueueEvents('work', { connection });
const flows = new FlowProducer({ connection });
await events.waitUntilReady();

const order = [];
const handlers = {
  ranked: (job) => order.push(job.data.rank),
  square: (job) => job.data.n ** 2,
  clock: () => Date.now(),
  flaky: (job) => {
    if (job.attemptsMade < 2) throw new Error('not yet');
    return job.attemptsMade;
  },
  broken: () => {
    throw new Error('never');
  },
  sum: async (job) => Object.values(await job.getChildrenValues()).reduce((a, b) => a + b),
};
const startWorker = (concurrency) =>
  new Worker('work', async (job) => handlers[job.name](job), { connection, concurrency });

for (const rank of [3, 1, 2]) await queue.add('ranked', { rank }, { priority: rank });
const workers = [startWorker(1)];
await eventually(() => order.length === 3);
assert.deepEqual(order, [1, 2, 3]);

workers.push(startWorker(8));
const numbers = Array.from({ length: 100 }, (_, n) => n);
const squares = await queue.addBulk(numbers.map((n) => ({ name: 'square', data: { n } })));
events.setMaxListeners(0);
queue.setMaxListeners(0);
assert.deepEqual(
  await Promise.all(squares.map((job) => job.waitUntilFinished(events))),
  numbers.map((n) => n ** 2),
);

const delayed = await queue.add('clock', {}, { delay: 500 });
assert.ok((await delayed.waitUntilFinished(events)) >= delayed.timestamp + 500);

const flaky = await queue.add('flaky', {}, { attempts: 3, backoff: { type: 'exponential', delay: 50 } });
assert.equal(await flaky.waitUntilFinished(events), 2);

const broken = await queue.add('broken', {}, { attempts: 2 });
await assert.rejects(broken.waitUntilFinished(events), /never/);
assert.equal((await queue.getJob(broken.id)).attemptsMade, 2);

const square = (n) => ({ name: 'square', queueName: 'work', data: { n } });
const sum = (...children) => ({ name: 'sum', queueName: 'work', children });
const flow = await flows.add(sum(square(2), sum(square(3), square(4))));
assert.equal(await flow.job.waitUntilFinished(events), 4 + 9 + 16);

assert.deepEqual(await queue.getJobCounts('completed', 'failed', 'active', 'delayed'), {
  completed: 110,
  failed: 1,
  active: 0,
  delayed: 0,
});
assert.equal((await queue.getWorkers()).length, 2);

await Promise.all(workers.map((worker) => worker.close()));
await queue.obliterate();
assert.equal(await queue.getJob(flaky.id), undefined);
await Promise.all([queue.close(), events.close(), flows.close()]);
