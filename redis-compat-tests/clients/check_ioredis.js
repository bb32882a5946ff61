// ioredis: a pipeline, a watched transaction, a script, a scan, messages, and reconnecting.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import Redis from 'ioredis';
import { address, eventually } from './support.js';

const [client, other, subscriber] = [1, 2, 3].map(() => new Redis({ ...address, db: 3 }));

const pipeline = client.pipeline();
for (let i = 0; i < 500; ++i) pipeline.set(`item:${i}`, i);
assert.deepEqual(await pipeline.exec(), Array(500).fill([null, 'OK']));
assert.equal(new Set((await client.scanStream({ match: 'item:1*' }).toArray()).flat()).size, 111);

const bytes = Buffer.from(Array.from({ length: 256 }, (_, i) => i));
await client.hset('blob', { bytes });
assert.deepEqual(await client.hgetBuffer('blob', 'bytes'), bytes);

await client.watch('item:7');
await other.incr('item:7');
assert.equal(await client.multi().set('item:7', 0).exec(), null);
assert.deepEqual(await client.multi().incr('item:7').exec(), [[null, 9]]);

// After the flush it is told NOSCRIPT, and sends the source again.
client.defineCommand('twice', { numberOfKeys: 1, lua: 'return 2 * redis.call("GET", KEYS[1])' });
assert.equal(await client.twice('item:21'), 42);
await other.script('FLUSH');
assert.equal(await client.twice('item:22'), 44);

const popped = other.blpop('jobs', 30);
await client.rpush('jobs', 'first');
assert.deepEqual(await popped, ['jobs', 'first']);

await subscriber.psubscribe('news.*');
const closed = once(subscriber, 'close');
assert.equal(await client.client('KILL', 'TYPE', 'pubsub'), 1);
await closed;
const message = once(subscriber, 'pmessage');
await eventually(async () => (await client.publish('news.today', 'rain')) === 1);
assert.deepEqual(await message, ['news.*', 'news.today', 'rain']);

await Promise.all([client, other, subscriber].map((each) => each.quit()));
