import { defineMessages } from "../i18n.js";

export const useMessages = defineMessages(
  { zoomIn: "Zoom in", zoomOut: "Zoom out", fit: "Show all" },
  { zoomIn: "放大", zoomOut: "缩小", fit: "显示全部" },
);
