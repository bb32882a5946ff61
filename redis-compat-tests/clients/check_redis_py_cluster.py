"""redis-py's cluster client, in both protocols."""

from redis.cluster import RedisCluster

from support import PORT, eventually, expect

for protocol in (2, 3):
    cluster = RedisCluster("127.0.0.1", PORT, protocol=protocol, decode_responses=True)
    expect([node.port for node in cluster.get_primaries()], [PORT])
    expect(cluster.cluster_info()["cluster_state"], "ok")
    expect(cluster.cluster_keyslot("{user}:7"), cluster.keyslot("{user}:7"))

    values = {f"item:{n}": str(n) for n in range(200)}
    cluster.mset_nonatomic(values)
    expect(cluster.mget_nonatomic(list(values)), list(values.values()))
    expect(set(cluster.scan_iter("item:*")), set(values))
    pipeline = cluster.pipeline()
    for key in values:
        pipeline.incr(key)
    expect(pipeline.execute(), list(range(1, 201)))
    expect(cluster.eval("return redis.call('GET', KEYS[1])", 1, "item:6"), "7")

    # It asks the server for the keys of such commands.
    cluster.zadd("{z}a", {"x": 1})
    expect(cluster.zunionstore("{z}b", ["{z}a"]), 1)

    listener = cluster.pubsub()
    listener.ssubscribe("news")
    eventually(lambda: cluster.spublish("news", "rain") == 1)
    expect([eventually(listener.get_sharded_message)["data"] for _ in range(2)], [1, "rain"])
    listener.sunsubscribe("news")
    eventually(lambda: cluster.spublish("news", "") == 0)
    cluster.flushall()
