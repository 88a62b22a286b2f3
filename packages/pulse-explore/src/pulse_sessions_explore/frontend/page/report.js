// The report's entry point.

import { inlineSource } from "./data/inline.js";
import { start } from "./shell.js";

start(inlineSource(JSON.parse(document.getElementById("data")?.textContent ?? "")));
