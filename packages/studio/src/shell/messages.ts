import { defineMessages } from "../../../../js/ui/i18n.js";

export const useMessages = defineMessages(
  {
    edit: "Edit",
    run: "Run",
    pages: "Pages",
    offline: "The server does not answer.",
    offlineHelp:
      "Your edits are kept in this tab. Start ditto studio again, and open its address here.",
    refused: "This tab has no valid token.",
    refusedHelp: "Open the address that ditto studio printed, with all that follows the #.",
    crashed: "This page could not be shown",
    tryAgain: "Try again",
  },
  {
    edit: "编辑",
    run: "运行",
    pages: "页面",
    offline: "服务器没有响应。",
    offlineHelp:
      "你的修改仍保留在此标签页中。请重新启动 ditto studio，并在此标签页打开它输出的地址。",
    refused: "此标签页没有有效的令牌。",
    refusedHelp: "请打开 ditto studio 输出的完整地址，包括 # 之后的部分。",
    crashed: "无法显示此页面",
    tryAgain: "重试",
  },
);
