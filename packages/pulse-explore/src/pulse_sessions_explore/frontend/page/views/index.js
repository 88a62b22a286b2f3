// Every view, in the order of the top bar. The first is also shown for an unknown address.
// To add one, write a module that exports a `View` (see types.d.ts) and list it here.

import { advice } from "./advice.js";
import { commits } from "./commits.js";
import { overview } from "./overview.js";
import { search } from "./search.js";
import { session } from "./session.js";
import { sessions } from "./sessions.js";
import { spend } from "./spend.js";

/** @type {View[]} */
export const views = [overview, sessions, spend, commits, advice, search, session];
