import "./shell/font.css";
import "../../../js/ui/theme.css";
import { createRoot } from "react-dom/client";
import { App } from "./shell/app.js";

createRoot(document.getElementById("app") as HTMLElement).render(<App />);
