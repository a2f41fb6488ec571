// Functions are made and freed all the time, so their addresses are reused. outerN only ever calls innerN.
const { runInThisContext } = require("vm");

function driver() {
  console.log("ready");
  for (let n = 0; n < Number(process.argv[2] ?? Infinity); n++) {
    const outer = runInThisContext(
      `(function outer${n}(count) {
        let sum = 0;
        for (let i = 0; i < count; i++) sum += [i].map(function inner${n}(a) { return [a, { a }, ${n}].length; })[0];
        return sum;
      })`,
      { filename: `made${n}.js` },
    );
    for (let i = 0; i < 60; i++) outer(400);
    if (n % 20 === 0) gc();
  }
}

Promise.resolve().then(driver);
