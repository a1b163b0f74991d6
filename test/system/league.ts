import { fork, type ChildProcess } from "node:child_process";
import { once } from "node:events";

/** Starts processes of league-server.ts, and ends those that are left. */
export function leagueProcesses() {
  const children: ChildProcess[] = [];
  return {
    async start(redisUrl: string, tapesDir: string) {
      const script = new URL("league-server.ts", import.meta.url);
      const child = fork(script, [redisUrl, tapesDir], { execArgv: ["--import", "tsx"] });
      const exited = once(child, "exit").then(() =>
        Promise.reject(new Error("The server exited.")),
      );
      children.push(child);
      const [port] = await Promise.race([once(child, "message"), exited]);
      return { url: `http://127.0.0.1:${port}`, child };
    },
    async stop() {
      const running = children.filter((child) => child.exitCode === null && !child.signalCode);
      await Promise.all(running.map((child) => (child.kill("SIGKILL"), once(child, "exit"))));
    },
  };
}
