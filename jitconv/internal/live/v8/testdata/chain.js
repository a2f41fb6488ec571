// Each function stays in one tier. A comment marks each line that makes a call.
const shapes = Array.from({ length: 40 }, (_, i) => ({ ["k" + i]: i, x: i }));

function leaf(sum, i) {
  return (Math.imul(sum, 31) + shapes[i % 40].x) % 1000003; // leaf, to a builtin without a frame
}

function hot(count) {
  let sum = 0;
  for (let i = 0; i < count; i++) {
    sum = leaf(sum, i); // hot
  }
  return sum;
}

function quick(count) {
  let sum = 0;
  for (let i = 0; i < count; i++) sum ^= i;
  return sum + hot(count); // quick
}

const größe = (count) => {
  let sum = 0;
  for (let i = 0; i < count; i++) sum ^= i; // slow
  return sum;
};

function main() {
  for (let round = 0; ; round++) {
    [9000].map(quick); // main, through a builtin
    größe(4000); // main, to the interpreter
    /^(a+)+b/.test("aaaaaaaaaaaaaac"); // main, to a pattern
    if (round === 50) announce();
  }
}

function announce() {
  const fs = require("fs");
  fs.writeFileSync("maps", fs.readFileSync("/proc/self/maps"));
  fs.writeSync(1, "ready\n");
}

%NeverOptimizeFunction(main);
%NeverOptimizeFunction(größe);
%NeverOptimizeFunction(quick);
%PrepareFunctionForOptimization(leaf);
%PrepareFunctionForOptimization(hot);
quick(100);
%CompileBaseline(quick);
%OptimizeFunctionOnNextCall(hot);
// No function of Node's own lies under a microtask.
Promise.resolve().then(main);
