// Tenon has no switch for crashing. This wraps the real store from outside, in this process only.

/**
 * Each write of a thread has two points, one before it and one after. A thread stops for good at
 * the point that `stopAt` gives for it, and `onStop` is told. Returns how many each has passed.
 */
export function layTripwire(runtime, stopAt, onStop) {
  const passed = {};
  const never = new Promise(() => {});

  async function pass(thread) {
    passed[thread] = (passed[thread] ?? 0) + 1;
    if (passed[thread] === stopAt[thread]) onStop(thread);
    if (passed[thread] >= stopAt[thread]) await never;
  }

  async function write(thread, work) {
    await pass(thread);
    const result = await work();
    await pass(thread);
    return result;
  }

  const store = storeOf(runtime);
  const lease = store.lease.bind(store);
  for (const method of ["save", "update"]) {
    const change = store.threads[method];
    store.threads[method] = (id, ...given) => write(id, () => change(id, ...given));
  }
  store.lease = async (id) => {
    const held = await write(id, () => lease(id));
    return {
      lost: held.lost,
      append: (...given) => write(id, () => held.append(...given)),
      release: () => write(id, () => held.release()),
    };
  };
  return passed;
}

/** As Tenon's own servers get it. Nothing is imported, so it does not matter how Tenon was built. */
function storeOf(runtime) {
  return runtime[Symbol.for("tenon.internals")].store;
}
