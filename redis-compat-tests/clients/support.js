// What the checks in JavaScript share.
import { setTimeout as sleep } from 'node:timers/promises';

export const address = { host: '127.0.0.1', port: Number(process.env.PORT) };

export async function eventually(condition) {
  for (const deadline = Date.now() + 60_000; !(await condition()); await sleep(10)) {
    if (Date.now() > deadline) throw new Error(`never became true: ${condition}`);
  }
}
