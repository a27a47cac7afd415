/** The bar above the canvas, and what must be said of the file: a conflict, a failed save, or JSON that is not in it yet. */

import { Braces, FileJson, Play, Redo2, Undo2, Workflow } from "lucide-react";
import { useState } from "react";
import { Button, IconButton, Notice, Tabs } from "../../../../js/ui/controls.js";
import { navigate } from "../shell/address.js";
import { useChecks } from "./checks.js";
import {
  hasConflict,
  redo,
  replaceUnfinished,
  save,
  takeDisk,
  undo,
  useDocument,
} from "./document.js";
import { useShownFields } from "./form/field.js";
import { pointerOf } from "./json/value.js";
import { useMessages } from "./messages.js";
import { isError } from "./problems.js";
import { Review } from "./review.js";
import { show, useView } from "./view.js";

export function FileBar() {
  const t = useMessages();
  const { disk, isDirty, past, future, unfinished } = useDocument();
  const isInConflict = useDocument(hasConflict);
  const tab = useView((it) => it.tab);
  const hasErrors = useChecks((it) => it.problems.some(isError)) || unfinished.length > 0;
  const tabs = [
    { id: "canvas", label: t.canvas, icon: Workflow },
    { id: "json", label: "JSON", icon: Braces },
  ] as const;
  return (
    <header className="file-bar">
      <Tabs value={tab} tabs={tabs} onChange={(tab) => useView.setState({ tab })} />
      <div className="file-name" title={disk?.path}>
        <FileJson />
        <b>{disk?.file}</b>
        <span data-dirty={isDirty || undefined}>{isDirty ? t.unsaved : t.saved}</span>
      </div>
      <IconButton icon={Undo2} label={t.undo} disabled={past.length === 0} onClick={undo} />
      <IconButton icon={Redo2} label={t.redo} disabled={future.length === 0} onClick={redo} />
      <Button disabled={!isDirty} onClick={() => save()}>
        {t.save}
      </Button>
      <Button
        kind="primary"
        icon={Play}
        disabled={hasErrors || isInConflict}
        title={hasErrors ? t.fixFirst : undefined}
        onClick={async () => (await save()) && navigate("run")}
      >
        {isDirty ? t.saveAndRun : t.run}
      </Button>
    </header>
  );
}

export function FileNotices() {
  const t = useMessages();
  const document = useDocument();
  const { disk, saveError, isDirty } = document;
  const hasErrors = useChecks((it) => it.text !== document.text || it.problems.some(isError));
  return (
    <>
      {hasConflict(document) && <Conflict />}
      <UnfinishedFields />
      {saveError && isDirty && <Notice tone="bad">{t.notSaved(saveError)}</Notice>}
      {disk?.unserved && !isDirty && !hasErrors && (
        <Notice tone="warn">{t.unserved(disk.unserved)}</Notice>
      )}
    </>
  );
}

/** A field that is on the screen says so itself. */
function UnfinishedFields() {
  const t = useMessages();
  const [unfinished, { pointers }] = [useDocument((it) => it.unfinished), useShownFields()];
  return unfinished.map((field) => {
    const pointer = field.path && pointerOf(field.path);
    if (pointer !== undefined && pointers.includes(pointer)) return null;
    const actions = (
      <>
        {pointer !== undefined && <Button onClick={() => show(pointer)}>{t.showField}</Button>}
        <Button onClick={() => replaceUnfinished(field)}>{t.discard}</Button>
      </>
    );
    return (
      <Notice key={pointer ?? field.text} tone="warn" actions={actions}>
        {t.unfinished(field.label)}
        {pointer === undefined && <pre className="form-schema">{field.text}</pre>}
      </Notice>
    );
  });
}

function Conflict() {
  const t = useMessages();
  const [{ disk, text }, [isCompared, setCompared]] = [useDocument(), useState(false)];
  const choices = (
    <>
      <Button onClick={takeDisk}>{t.takeDisk}</Button>
      <Button
        kind="danger"
        disabled={disk?.unreadable !== undefined}
        onClick={() => save(disk?.revision)}
      >
        {t.overwrite}
      </Button>
    </>
  );
  const actions = (
    <>
      <Button onClick={() => setCompared(true)}>{t.compare}</Button>
      {choices}
    </>
  );
  return (
    <>
      <Notice tone="warn" actions={actions}>
        {t.conflict(disk?.file ?? "")} {disk?.unreadable}
      </Notice>
      {isCompared && (
        <Review
          title={t.conflictTitle}
          before={disk?.text ?? ""}
          after={text}
          actions={
            <>
              <Button onClick={() => setCompared(false)}>{t.close}</Button>
              {choices}
            </>
          }
          onClose={() => setCompared(false)}
        />
      )}
    </>
  );
}
