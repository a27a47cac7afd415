/** The page for running and debugging: `#/run`, `#/run/id/ID`, `#/run/thread/ID`, `#/run/chat/THREAD`. */

import "./page.css";
import { linkTo } from "../shell/address.js";
import { NewRun } from "./new-run.js";
import { OpenRun } from "./open-run.js";
import { Sidebar } from "./sidebar.js";
import { Thread } from "./thread.js";

export function RunsPage({ path }: { readonly path: readonly string[] }) {
  const [kind, id] = path;
  return (
    <div className="runs-page">
      <Sidebar open={linkTo("run", ...path)} />
      {kind === "id" && id ? (
        <OpenRun id={id} />
      ) : kind === "thread" && id ? (
        <Thread key={id} id={id} />
      ) : (
        <NewRun thread={id} />
      )}
    </div>
  );
}
