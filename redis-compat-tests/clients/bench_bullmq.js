// Adds that many empty jobs while a worker completes them, and prints the rate as JSON.
import { once } from 'node:events';
import { Queue, Worker } from 'bullmq';
import { address as connection } from './support.js';

const jobs = Number(process.argv[2]);
const batch = 100;
const queue = new Queue('bench', { connection, defaultJobOptions: { removeOnComplete: 1000 } });
const worker = new Worker('bench', async (job) => job.data.n, { connection, concurrency: 100 });
await Promise.all([queue.waitUntilReady(), worker.waitUntilReady()]);

let completed = 0;
worker.on('completed', () => ++completed === jobs && worker.emit('all'));
const finished = once(worker, 'all');
const start = performance.now();
for (let first = 0; first < jobs; first += batch) {
  const length = Math.min(batch, jobs - first);
  await queue.addBulk(Array.from({ length }, (_, n) => ({ name: 'job', data: { n: first + n } })));
}
await finished;
console.log(JSON.stringify({ commands: jobs, ops: (jobs * 1000) / (performance.now() - start) }));
await Promise.all([worker.close(), queue.close()]);
