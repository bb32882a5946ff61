"""Guarded transactions from many connections, with the server killed in the middle."""

import random
import threading
import unittest

from harness import ServerTest, Session, WireError, eventually, plain, to_command

ACCOUNTS = [f"account:{number}" for number in range(6)]


class TransferTest(ServerTest):
    def transfer(self, seed, outcomes):
        choice = random.Random(seed)
        try:
            # The reads and the transaction go over different connections, as through a pool.
            with Session(self.port) as reader, Session(self.port) as writer:
                while True:
                    pair = choice.sample(ACCOUNTS, 2)
                    seen = [(reader("VERSION", name), int(reader("GET", name))) for name in pair]
                    amount = choice.randrange(10)
                    commands = [["MULTI"], ["SET", pair[0], seen[0][1] - amount], ["SET", pair[1], seen[1][1] + amount], ["INCR", "done"]]
                    commands += [["IFVERSION", name, version] for name, (version, _) in zip(pair, seen)]
                    reply = writer.pipeline([to_command(command) for command in [*commands, ["EXEC"]]])[-1]
                    outcomes.append(plain(reply).split()[0] if reply.is_error else "done")
        except WireError:
            pass

    def test_the_total_never_changes_and_no_acknowledged_transfer_is_lost(self):
        self.start()
        self.connect()("MSET", [(name, 1000) for name in ACCOUNTS])
        outcomes = []
        for round_number in range(1, 5):
            threads = [threading.Thread(target=self.transfer, args=(10 * round_number + i, outcomes)) for i in range(4)]
            for thread in threads:
                thread.start()
            eventually(lambda: outcomes.count("done") >= 150 * round_number)
            self.process.kill()
            self.process.wait()
            for thread in threads:
                thread.join()
            self.start()
            client = self.connect()
            self.assertEqual(sum(map(int, client("MGET", ACCOUNTS))), 6000)
            self.assertGreaterEqual(int(client("GET", "done")), outcomes.count("done"))
        self.assertEqual(set(outcomes), {"done", "-CONFLICT"})


if __name__ == "__main__":
    unittest.main()
