// Builds a module of WebAssembly, and runs it for ever, or for the milliseconds in its argument.
// Function 0 is imported. Function 1, "outer", calls it and the other three. Only function 2 has a name too.
const number = (n) => (n < 128 ? [n] : [(n & 127) | 128, ...number(n >>> 7)]);
const list = (items) => [...number(items.length), ...items.flat()];
const text = (s) => list([...Buffer.from(s)]);
const section = (id, content) => [id, ...list(content)];
const [i32, get, set, tee, constant, multiply, subtract, xor] = [0x7f, 0x20, 0x21, 0x22, 0x41, 0x6c, 0x6b, 0x73];
const [loop, empty, branchIf, end, call, drop] = [0x03, 0x40, 0x0d, 0x0b, 0x10, 0x1a];

// Each function repeats its body as often as its argument says.
const repeating = (body) =>
  list([1, 1, i32, loop, empty, ...body, get, 0, constant, 1, subtract, tee, 0, branchIf, 0, end, get, 1, end]);
const mixing = (factor) => repeating([get, 1, constant, factor, multiply, get, 0, xor, set, 1]);
const calling = (index) => [constant, ...number(2000), call, index, drop];

const file = Uint8Array.from([
  ...[0, ...Buffer.from("asm"), 1, 0, 0, 0],
  ...section(1, list([[0x60, 1, i32, 1, i32]])),
  ...section(2, list([[...text("host"), ...text("back"), 0, 0]])),
  ...section(3, list([0, 0, 0, 0])),
  ...section(7, list([[...text("run"), 0, 1], [...text("exported"), 0, 3]])),
  ...section(10, list([repeating([2, 3, 4, 0].flatMap(calling)), mixing(31), mixing(33), mixing(35)])),
  ...section(0, [
    ...text("name"),
    ...section(0, text("module")),
    ...section(1, list([[1, ...text("outer")], [2, ...text("größe two")]])),
  ]),
]);

function back(count) {
  let sum = 0;
  for (let i = 0; i < count; i++) sum = Math.imul(sum, 31) ^ i;
  return sum;
}

function main() {
  const { run } = new WebAssembly.Instance(new WebAssembly.Module(file), { host: { back } }).exports;
  const until = Date.now() + Number(process.argv[2] ?? Infinity);
  for (let round = 0; Date.now() < until; round++) {
    run(100);
    if (round === 200) require("fs").writeSync(1, "ready\n");
  }
}

Promise.resolve().then(main);
