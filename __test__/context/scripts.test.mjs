// SELECT in scripts that put no spaces between words.

import assert from "node:assert/strict";
import { test } from "node:test";
import { createContext } from "@codesoul-co/ditto/worker/context";

test("SELECT finds a word in Chinese, Japanese and Korean", async () => {
  const notes = [
    ["我家的猫每天早上喝牛奶", "牛奶", "猫", "猫吃什么？"],
    ["来週は京都へ出張します", "京都"],
    ["회의는 금요일에 열립니다", "금요일", "회의가"],
    ["已经把redis升级到新版本", "Redis"],
    ["The newest note, which wins a tie"],
  ];
  const client = createContext();
  const sources = notes.map(([content], n) => ({ id: `n${n}`, content }));
  const context = await client.load({ sources });
  for (const [content, ...queries] of notes) {
    for (const query of queries) {
      const selected = await client.select({ context, purpose: "infer", query, limit: 1 });
      assert.equal(selected.context.items[0].content, content, query);
    }
  }
});
