<?php
// Spends its time in stacks that are known from this text. Each shape runs for the CPU seconds in the argument.
namespace Shapes;

function spin($n = 3000) { for ($x = 0; $n > 0; $n--) $x = ($x * 3 + $n) & 127; return $x; }

function leftInner() { return spin(50) + 1; }
function left() { return leftInner() + 1; }
function rightInner() { return spin(50) + 1; }
function right() { return array_map('Shapes\rightInner', [1]); }
function calls() { for ($i = 0; $i < 100; $i++) { left(); right(); } }

class Box {
    function __get($name) { return spin() + 1; }
    function __call($name, $arguments) { return $this->missing + 1; }
    static function make() { return (new Box)->unknown() + 1; }
}
function methods() { Box::make(); }

function closures() { $list = [3, 1, 2]; usort($list, fn($a, $b) => spin() + $a - $b); }

function numbers() { for ($i = 0; $i < 5; $i++) yield spin(); }
function middle() { yield from numbers(); }
function relay() { yield from middle(); }
function generators() { foreach (relay() as $number); }

function task() { for ($i = 0; $i < 5; $i++) \Fiber::suspend(spin(10000)); }
function fibers() { $fiber = new \Fiber('Shapes\task'); for ($fiber->start(); !$fiber->isTerminated(); $fiber->resume()); }

function included() { include __DIR__ . '/included.php'; }
function digest() { return md5(str_repeat('text', 20000)); }
function scrub() { return preg_replace('/(\w+)\s+(?=.*\1x)/', '', str_repeat('some plain words ', 30)); }
function deep($n = 500) { return $n ? deep($n - 1) + 1 : spin(100000); }

function even() { return spin(20000) + 1; }
function odd_() { return spin(20000) + 1; }
function reuse() {
    static $turn = 0;
    $name = $turn++ % 2 ? 'odd_' : 'even';
    eval("return Shapes\\$name() + 1;");
}

function garbage() { for ($i = 0; $i < 20000; $i++) { $ring = new \stdClass; $ring->next = $ring; } }

function cpuTime() { $used = getrusage(); return $used['ru_utime.tv_sec'] + $used['ru_utime.tv_usec'] / 1e6; }
function repeat($shape, $seconds) { for ($end = cpuTime() + $seconds; cpuTime() < $end;) $shape(); }

$shapes = 'calls methods closures generators fibers included digest scrub deep reuse garbage';
foreach (explode(' ', $shapes) as $shape) repeat("Shapes\\$shape", $argv[1] ?? 0.1);
