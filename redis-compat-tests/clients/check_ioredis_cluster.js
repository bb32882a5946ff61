// ioredis's cluster client: finding the slots, commands, a pipeline, a transaction and messages.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { Cluster } from 'ioredis';
import { address } from './support.js';

const [cluster, subscriber] = [1, 2].map(() => new Cluster([address], { scaleReads: 'all' }));
await once(cluster, 'ready');
assert.deepEqual(cluster.nodes('master').map((node) => node.options.port), [address.port]);

const numbers = [...Array(200).keys()];
await Promise.all(numbers.map((n) => cluster.set(`item:${n}`, n)));
assert.deepEqual(await cluster.pipeline(numbers.map((n) => ['incr', `item:${n}`])).exec(), numbers.map((n) => [null, n + 1]));
assert.deepEqual(await cluster.multi().set('{a}1', 5).rename('{a}1', '{a}2').exec(), [[null, 'OK'], [null, 'OK']]);
assert.deepEqual(await cluster.mget('{a}2', 'item:0'), ['5', '1']);

await subscriber.subscribe('news');
const message = once(subscriber, 'message');
await cluster.publish('news', 'rain');
assert.deepEqual(await message, ['news', 'rain']);

for (const each of [cluster, subscriber]) each.disconnect();
