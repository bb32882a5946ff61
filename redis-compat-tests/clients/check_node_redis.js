// node-redis in RESP3, with client-side caching.
import assert from 'node:assert/strict';
import { BasicClientSideCache, createClient } from 'redis';
import { address as socket, eventually } from './support.js';

const cache = new BasicClientSideCache();
const reader = await createClient({ socket, RESP: 3, clientSideCache: cache }).connect();
const writer = await createClient({ socket, RESP: 3 }).connect();
const getsServed = async () => Number(/cmdstat_get:calls=(\d+)/.exec(await writer.info('commandstats'))[1]);

await writer.set('colour', 'red');
for (let i = 0; i < 20; ++i) assert.equal(await reader.get('colour'), 'red');
assert.equal(await getsServed(), 1);

await writer.set('colour', 'blue');
await eventually(async () => (await reader.get('colour')) === 'blue');
assert.equal(await getsServed(), 2);

await writer.pExpire('colour', 50);
await eventually(async () => (await reader.get('colour')) === null);

await writer.hSet('user', { name: 'Ada', born: '1815' });
assert.deepEqual({ ...(await reader.hGetAll('user')) }, { name: 'Ada', born: '1815' });
await writer.flushAll();
await eventually(() => cache.size() === 0);

await writer.zAdd('scores', { value: 'a', score: 1.5 });
assert.deepEqual(await reader.zRangeWithScores('scores', 0, -1), [{ value: 'a', score: 1.5 }]);

await Promise.all([reader.close(), writer.close()]);
