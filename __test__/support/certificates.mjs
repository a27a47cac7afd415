import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { temporaryDirectory } from "./process.mjs";
import { skipWithoutProgram } from "./requirements.mjs";

/** The `skip` option of a test that calls `makeCertificates`. */
export const skipWithoutOpenssl = () => skipWithoutProgram("openssl", "apt install openssl");

/** A new authority and a certificate from it for 127.0.0.1: their PEM `texts` and `paths`. */
export function makeCertificates(t) {
  const cwd = temporaryDirectory(t);
  const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2";
  const run = (line) =>
    execFileSync("openssl", `${request} ${line}`.split(" "), { cwd, stdio: "pipe" });
  run("-subj /CN=authority -keyout ca-key -out ca");
  run(
    "-subj /CN=server -keyout key -out cert -CA ca -CAkey ca-key " +
      "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE " +
      "-addext extendedKeyUsage=serverAuth,clientAuth",
  );
  const each = (make) =>
    Object.fromEntries(["ca", "cert", "key"].map((name) => [name, make(join(cwd, name))]));
  return { paths: each((path) => path), texts: each((path) => readFileSync(path, "utf8")) };
}
