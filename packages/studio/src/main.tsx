import "./shell/font.css";
import "../../../js/ui/theme.css";
import { createRoot } from "react-dom/client";
import { startChecking } from "./edit/checks.js";
import { openDocument } from "./edit/document.js";
import { App } from "./shell/app.js";

startChecking();
openDocument();
createRoot(document.getElementById("app") as HTMLElement).render(<App />);
