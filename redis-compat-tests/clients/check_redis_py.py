"""redis-py in RESP3, with client-side caching."""

import redis
from redis.cache import CacheConfig

from support import URL, eventually, expect

reader = redis.Redis.from_url(URL, protocol=3, decode_responses=True, cache_config=CacheConfig())
writer = redis.Redis.from_url(URL, protocol=3, decode_responses=True)


def gets_served():
    return writer.info("commandstats")["cmdstat_get"]["calls"]


writer.set("colour", "red")
expect([reader.get("colour") for _ in range(20)], ["red"] * 20)
expect(gets_served(), 1)
writer.set("colour", "blue")
eventually(lambda: reader.get("colour") == "blue")
expect(gets_served(), 2)
writer.flushall()
eventually(lambda: reader.get("colour") is None)

with writer.lock("guard", timeout=30):
    expect(writer.lock("guard").acquire(blocking=False), False)
expect(writer.exists("guard"), 0)

writer.xgroup_create("events", "audit", mkstream=True)
first = writer.xadd("events", {"kind": "login"})
expect(writer.xreadgroup("audit", "one", {"events": ">"}), {"events": [[(first, {"kind": "login"})]]})
expect(writer.xautoclaim("events", "audit", "two", 0, justid=True), [first])
expect(writer.xinfo_groups("events")[0]["pending"], 1)

# It parses these into its own structures.
expect(writer.client_info()["lib-name"], "redis-py")
expect(writer.command()["mset"]["step_count"], 2)
expect(writer.info("keyspace")["db0"]["keys"], 1)
expect(writer.memory_stats()["keys.count"], 1)
expect(writer.acl_getuser("default")["enabled"], True)
