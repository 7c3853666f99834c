// Packs `remitrun`, and a package for each binary that is given. It needs `npm ci` at the top of the repository.

import { execFileSync, execSync } from "node:child_process";
import fs from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { fileURLToPath } from "node:url";

const USAGE = "usage: node pack.js FOLDER [PLATFORM=]BINARY...    A platform is Node's name for it, such as darwin-arm64.";
const HERE = path.dirname(fileURLToPath(import.meta.url));
const ROOT = path.join(HERE, "../..");

const [destination, ...binaries] = process.argv.slice(2);
if (!destination || binaries.length === 0) {
  console.error(USAGE);
  process.exit(2);
}
const out = path.resolve(destination);
const manifest = JSON.parse(fs.readFileSync(path.join(HERE, "package.json"), "utf8"));
const version = /^version = "(.+)"/m.exec(fs.readFileSync(path.join(ROOT, "Cargo.toml"), "utf8"))?.[1];
if (!version) throw new Error("Cargo.toml has no version");

/**
 * @param {object} description The package's `package.json`, without the version.
 * @param {(folder: string) => void} fill Puts the package's own files in place.
 * @returns {void}
 */
function pack(description, fill) {
  const folder = fs.mkdtempSync(path.join(tmpdir(), "remit-pack-"));
  try {
    fill(folder);
    fs.writeFileSync(path.join(folder, "package.json"), JSON.stringify({ ...description, version }, null, 2));
    for (const file of ["README.md", "LICENSE-MIT", "LICENSE-APACHE"]) fs.copyFileSync(path.join(ROOT, file), path.join(folder, file));
    // On Windows only a shell can start npm, so the path goes by a variable and needs no quoting.
    execSync("npm pack --loglevel error", { cwd: folder, env: { ...process.env, npm_config_pack_destination: out }, stdio: "inherit" });
  } finally {
    fs.rmSync(folder, { recursive: true });
  }
}

fs.mkdirSync(out, { recursive: true });

/** @type {Record<string, string>} */
const optionalDependencies = {};
for (const given of binaries) {
  const [, os = process.platform, cpu = process.arch, file = given] = /^([a-z0-9]+)-([a-z0-9]+)=(.+)$/.exec(given) ?? [];
  const name = `${manifest.name}-${os}-${cpu}`;
  const description = `The remit command for ${os} on ${cpu}`;
  pack({ name, description, license: manifest.license, os: [os], cpu: [cpu], preferUnplugged: true }, (folder) => {
    const copy = path.join(folder, os === "win32" ? "remit.exe" : "remit");
    fs.copyFileSync(file, copy);
    fs.chmodSync(copy, 0o755);
  });
  optionalDependencies[name] = version;
}

pack({ ...manifest, optionalDependencies }, (folder) => {
  fs.cpSync(path.join(HERE, "src"), path.join(folder, "src"), { recursive: true });
  const emitted = path.join(folder, "emitted");
  const options = ["--project", HERE, "--noEmit", "false", "--declaration", "--emitDeclarationOnly", "--outDir", emitted];
  execFileSync(process.execPath, [path.join(ROOT, "node_modules/typescript/bin/tsc"), ...options], { stdio: "inherit" });
  fs.renameSync(path.join(emitted, "src"), path.join(folder, "types"));
  fs.rmSync(emitted, { recursive: true });
});
