// Watches a document for changes and for timers that may still bring one.
// The files in this folder are joined into one function, which runs once in each document.

const TIMER_BUDGET_MS = 1000;
const nativeSetTimeout = window.setTimeout.bind(window);
const nativeClearTimeout = window.clearTimeout.bind(window);
const closedRoots = new WeakMap();
const watchedRoots = new WeakSet();
const timers = new Set();
const waiters = new Set();
let version = 0;
let userActions = 0;
let chain = { spent: 0, until: 0 };

function wake() {
  for (const waiter of waiters) waiter();
}

function touch() {
  version += 1;
  wake();
}

const observer = new MutationObserver(touch);

function watch(root) {
  if (watchedRoots.has(root)) return;
  watchedRoots.add(root);
  observer.observe(root, { subtree: true, childList: true, attributes: true, characterData: true });
  for (const name of ["input", "change", "transitionend", "animationend", "readystatechange"]) {
    root.addEventListener(name, touch, true);
  }
}

function shadowOf(element) {
  return element.shadowRoot || closedRoots.get(element);
}

function changed(since, milliseconds) {
  if (version !== since) return undefined;
  return (async () => {
    await new NativePromise((resolve) => {
      const timer = nativeSetTimeout(done, milliseconds);
      function done() {
        waiters.delete(done);
        nativeClearTimeout(timer);
        resolve();
      }
      waiters.add(done);
    });
  })();
}

// Frameworks replace window.Promise with their own.
const NativePromise = (async () => {})().constructor;

// A timer set by another timer inherits the time spent so far, so an endless loop soon stops counting as work.
window.setTimeout = function setTimeout(callback, delay, ...rest) {
  if (typeof callback !== "function") return nativeSetTimeout(callback, delay, ...rest);
  const spent = (performance.now() <= chain.until ? chain.spent : 0) + Math.max(Number(delay) || 0, 4);
  const id = nativeSetTimeout(() => {
    chain = { spent, until: Infinity };
    try {
      callback.apply(window, rest);
    } finally {
      chain = { spent, until: performance.now() + 2 }; // Long enough for the promises that it resolved.
      if (timers.delete(id) && !timers.size) wake();
    }
  }, delay);
  if (spent <= TIMER_BUDGET_MS) timers.add(id);
  return id;
};

for (const name of ["clearTimeout", "clearInterval"]) {
  window[name] = (id) => {
    timers.delete(id);
    nativeClearTimeout(id);
  };
}

for (const name of ["pointerdown", "click", "keydown", "input"]) {
  window.addEventListener(name, noteUserAction, true);
}

function noteUserAction(event) {
  if (!event.isTrusted) return;
  chain = { spent: 0, until: 0 };
  userActions += 1;
}

const nativeAttachShadow = Element.prototype.attachShadow;
Element.prototype.attachShadow = function attachShadow(options) {
  const root = nativeAttachShadow.call(this, options);
  closedRoots.set(this, root);
  return root;
};

function isBusy() {
  const ending = (animation) =>
    animation.playState === "running" && animation.effect?.getComputedTiming().endTime <= TIMER_BUDGET_MS * 2;
  return timers.size > 0 || document.getAnimations().some(ending);
}

watch(document);
