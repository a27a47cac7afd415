/** What became of a call. Each status has a sign of its own, so that colour is never the only clue. */

import "./status.css";
import {
  Check,
  CircleHelp,
  LoaderCircle,
  type LucideIcon,
  Minus,
  Pause,
  Square,
  TriangleAlert,
  Undo2,
  X,
} from "lucide-react";
import { defineMessages } from "./i18n.js";

/** The most pressing first. A node with several calls shows the first that applies. */
const SIGNS = {
  uncertain: CircleHelp,
  waiting: Pause,
  failed: X,
  interrupted: Square,
  running: LoaderCircle,
  errored: TriangleAlert,
  succeeded: Check,
  answered: Undo2,
  skipped: Minus,
} satisfies Record<string, LucideIcon>;

export type Status = keyof typeof SIGNS;

export const STATUSES = Object.keys(SIGNS) as Status[];

export const useStatusNames = defineMessages<Record<Status | "idle", string>>(
  {
    uncertain: "uncertain",
    waiting: "awaits approval",
    failed: "failed",
    interrupted: "cut off",
    running: "running",
    errored: "returned an error",
    succeeded: "succeeded",
    answered: "answered by the host",
    skipped: "skipped",
    idle: "not called",
  },
  {
    uncertain: "结果不确定",
    waiting: "等待批准",
    failed: "失败",
    interrupted: "已中断",
    running: "运行中",
    errored: "返回了错误",
    succeeded: "成功",
    answered: "由宿主答复",
    skipped: "已跳过",
    idle: "未调用",
  },
);

export function StatusSign({ status, label }: { status: Status | "idle"; label?: string }) {
  const names = useStatusNames();
  const name = label ?? names[status];
  const Sign = status === "idle" ? undefined : SIGNS[status];
  return (
    <span className="sign" data-status={status} role="img" aria-label={name} title={name}>
      {Sign && <Sign aria-hidden />}
    </span>
  );
}
