import { expect, onTestFinished, test, vi } from "vitest";
import { tendHeap } from "../../src/cli/tend-heap.js";

const collect = vi.hoisted(() => vi.fn());
vi.mock("node:vm", () => ({ runInNewContext: () => collect }));

test("an idle daemon gives back the pages that it holds, even if little of them is in use", () => {
  vi.useFakeTimers();
  const state = { held: 40, isIdle: false };
  const usage = vi.spyOn(process, "memoryUsage");
  onTestFinished(() => usage.mockRestore());
  usage.mockImplementation(() => ({ heapTotal: state.held * 1e6, heapUsed: 30e6 }));
  const collectsAt = (change) => {
    Object.assign(state, change);
    collect.mockClear();
    vi.advanceTimersByTime(6000);
    return collect.mock.calls.length > 0;
  };
  tendHeap(() => state.isIdle);

  expect(collectsAt({ held: 200 })).toBe(false);
  expect(collectsAt({ isIdle: true })).toBe(true);
  // What one collection could not free is not tried for again and again.
  expect(collectsAt({})).toBe(false);
  expect(collectsAt({ held: 50 })).toBe(false);
  expect(collectsAt({ held: 200 })).toBe(true);
});
