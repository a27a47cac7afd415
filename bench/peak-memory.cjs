process.on("exit", () => require("node:fs").writeSync(1, `${process.resourceUsage().maxRSS}\n`));
