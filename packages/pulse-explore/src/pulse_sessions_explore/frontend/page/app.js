// The app's entry point.

import { serverSource } from "./data/server.js";
import { start } from "./shell.js";

start(serverSource());
