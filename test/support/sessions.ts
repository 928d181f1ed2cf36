// Sessions of the AI SDK's shape, for tests of remote sandboxes.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, readlinkSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { Readable } from "node:stream";
import { buffer, text } from "node:stream/consumers";
import { createJustBashSandbox } from "@ai-sdk/sandbox-just-bash";
import { onTestFinished } from "vitest";
import { folderWith } from "./folders.js";

export const justBash = async () => (await createJustBashSandbox().createSession()).restricted();

/**
 * A session that runs real programs under a root of its own, with its own processes and by default no network. It has the host's
 * `/usr` and nothing else of it, so no path of the host leads anywhere. `expire` makes every later call reject.
 */
export async function rootedSession({ env: extra = {}, hasNetwork = false } = {}) {
  const top = folderWith();
  for (const folder of ["srv/box", "home/box", "tmp"]) mkdirSync(join(top, folder), { recursive: true });
  const system = ["/bin", "/lib", "/lib64", "/sbin"].filter(existsSync).flatMap((path) => {
    try {
      return ["--symlink", readlinkSync(path), path];
    } catch {
      return ["--ro-bind", path, path];
    }
  });
  const holder = spawn(
    "bwrap",
    [
      ...[
        "--unshare-user",
        "--unshare-pid",
        ...(hasNetwork ? [] : ["--unshare-net"]),
        "--die-with-parent",
        "--info-fd",
        "3",
      ],
      ...["--bind", top, "/", "--ro-bind", "/usr", "/usr", ...system, "--ro-bind-try", "/etc/alternatives"],
      ...["/etc/alternatives", "--proc", "/proc", "--tmpfs", "/dev"],
      ...["null", "zero", "urandom"].flatMap((name) => ["--dev-bind", `/dev/${name}`, `/dev/${name}`]),
      ...["stdin", "stdout", "stderr"].flatMap((name, fd) => ["--symlink", `/proc/self/fd/${fd}`, `/dev/${name}`]),
      ...["--symlink", "/proc/self/fd", "/dev/fd", "sh", "-c", "echo; exec sleep infinity"],
    ],
    { stdio: ["ignore", "pipe", "inherit", "pipe"], env: { PATH: process.env.PATH } },
  );
  const [info] = await Promise.all([text(holder.stdio[3]), once(holder.stdout, "data")]);
  const pid = JSON.parse(info)["child-pid"];
  const ended = once(holder, "close");
  let isExpired = false;
  const expire = async () => {
    if (!isExpired) process.kill(pid, "SIGKILL");
    isExpired = true;
    await ended;
  };
  onTestFinished(expire);
  const check = () => {
    if (isExpired) throw new Error("410: the sandbox has stopped");
  };

  function start(command, env = {}) {
    check();
    const enter = ["-t", `${pid}`, "-U", "-m", "-p", ...(hasNetwork ? [] : ["-n"]), "-r", "--preserve-credentials"];
    // Providers run commands as an ordinary user, whom a mode can keep out.
    const plain = process.getuid() === 0 ? ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] : [];
    return spawn("nsenter", [...enter, ...plain, "env", "-C", "/srv/box", "bash", "-c", command], {
      env: { PATH: "/usr/local/bin:/usr/bin:/bin", HOME: "/home/box", ...extra, ...env },
    });
  }
  async function finish(child, input?) {
    child.stdin.on("error", () => undefined).end(input);
    const [stdout, stderr, [exitCode]] = await Promise.all([
      buffer(child.stdout),
      text(child.stderr),
      once(child, "close"),
    ]);
    check();
    return { exitCode, stdout, stderr };
  }
  const readBinaryFile = async ({ path }) => {
    const { exitCode, stdout } = await finish(start('cat -- "$FILE"', { FILE: path }));
    return exitCode === 0 ? stdout : null;
  };
  return {
    description: "Real programs under another root.",
    expire,
    async spawn({ command, env }) {
      const child = start(command, env);
      child.stdin.end();
      const closed = once(child, "close");
      return {
        stdout: Readable.toWeb(child.stdout),
        stderr: Readable.toWeb(child.stderr),
        wait: async () => {
          const [exitCode] = await closed;
          check();
          return { exitCode };
        },
        kill: async () => void child.kill("SIGKILL"),
      };
    },
    async run({ command }) {
      const { stdout, ...rest } = await finish(start(command));
      return { ...rest, stdout: stdout.toString() };
    },
    readBinaryFile,
    async readFile(options) {
      const bytes = await readBinaryFile(options);
      return bytes && ReadableStream.from([bytes]);
    },
    async writeBinaryFile({ path, content }) {
      const child = start('mkdir -p -- "$(dirname -- "$FILE")" && cat > "$FILE"', { FILE: path });
      const { exitCode, stderr } = await finish(child, content);
      if (exitCode !== 0) throw new Error(stderr);
    },
  };
}

/** The same session, which adds each call that skillhost makes of it to `calls`. */
export function recorded(session, calls) {
  const note = (name) => (options) => {
    calls.push({ name, ...options });
    return session[name](options);
  };
  return {
    spawn: note("spawn"),
    run: note("run"),
    readFile: note("readFile"),
    writeBinaryFile: note("writeBinaryFile"),
  };
}

export const putFile = (session, path, content) => session.writeBinaryFile({ path, content: Buffer.from(content) });

/** A file's text, or undefined if there is none. */
export async function fileIn(session, path) {
  const bytes = await session.readBinaryFile({ path });
  return bytes ? Buffer.from(bytes).toString() : undefined;
}

/**
 * The least that the SDK's type allows: `sh -c` in a folder of this machine, with output as text that is cut at
 * `maxOutput`, and no `spawn`. Sessions that are given one `home` share it. `expire` deletes the folder.
 */
export function plainSession({ root = join(folderWith(), "工作 it's"), home = folderWith(), maxOutput = 16_000 } = {}) {
  mkdirSync(root, { recursive: true });
  let isExpired = false;
  const alive =
    (method) =>
    async (options): Promise<unknown> => {
      if (isExpired) throw new Error("410: the sandbox has stopped");
      return method(options);
    };
  const defaults = {
    PATH: `/usr/bin:/bin:${dirname(process.execPath)}`,
    TMPDIR: folderWith(),
    ...(home && { HOME: home }),
  };
  const readBinaryFile = ({ path }) => (existsSync(resolve(root, path)) ? readFileSync(resolve(root, path)) : null);
  return {
    root,
    expire() {
      isExpired = true;
      rmSync(root, { recursive: true });
    },
    run: alive(async ({ command, env, abortSignal: signal }) => {
      const options = { cwd: root, env: { ...defaults, ...env }, stdio: ["ignore", "pipe", "pipe"], signal };
      const child = spawn("sh", ["-c", command], options);
      const [stdout, stderr, [exitCode]] = await Promise.all([
        text(child.stdout),
        text(child.stderr),
        once(child, "close"),
      ]);
      return { exitCode, stdout: stdout.slice(0, maxOutput), stderr: stderr.slice(0, maxOutput) };
    }),
    spawn: () => Promise.reject(new Error("spawn is not supported")),
    readBinaryFile: alive(readBinaryFile),
    readFile: alive((options) => {
      const bytes = readBinaryFile(options);
      return bytes && ReadableStream.from([bytes]);
    }),
    writeBinaryFile: alive(({ path, content }) => {
      mkdirSync(dirname(resolve(root, path)), { recursive: true });
      writeFileSync(resolve(root, path), content);
    }),
  };
}
