/** The Loop and the Graphs, each with the number of its problems. */

import { Plus, Repeat, Workflow } from "lucide-react";
import { Badge, IconButton } from "../../../../js/ui/controls.js";
import { useChecks } from "./checks.js";
import type { Focus } from "./commands.js";
import { change } from "./document.js";
import { keysOf } from "./json/value.js";
import { useMessages } from "./messages.js";
import { addGraph } from "./model/graph-changes.js";
import { addLoop } from "./model/loop-changes.js";
import { isError } from "./problems.js";
import { LOOP, open, placeOf } from "./view.js";

export function Places({ focus: { definition, place } }: { readonly focus: Focus }) {
  const t = useMessages();
  const problems = Map.groupBy(
    useChecks((it) => it.problems),
    ({ path }) => placeOf(path),
  );
  const hasLoop = definition.loop !== undefined;
  function startLoop() {
    change(addLoop);
    open(LOOP);
  }
  return (
    <nav className="places" aria-label={t.graphs}>
      <header>
        <h3>{t.graphs}</h3>
        {!hasLoop && <IconButton icon={Repeat} label={t.addLoop} onClick={startLoop} />}
        <IconButton
          icon={Plus}
          label={t.addGraph}
          onClick={() => open(change(addGraph) ?? place)}
        />
      </header>
      <div>
        {[...(hasLoop ? [LOOP] : []), ...keysOf(definition.graphs)].map((name) => {
          const own = problems.get(name);
          return (
            <button
              key={name}
              type="button"
              aria-current={name === place}
              onClick={() => open(name)}
            >
              {name === LOOP ? <Repeat /> : <Workflow />}
              <b>{name === LOOP ? t.loop : name}</b>
              {own && <Badge tone={own.some(isError) ? "bad" : "warn"}>{own.length}</Badge>}
            </button>
          );
        })}
      </div>
    </nav>
  );
}
