<?php
// Stays in stacks that are known. Each comment names the function whose line it is on.
namespace App;

function spin($n) {
    $x = 0;
    while ($n--) $x = ($x * 3 + $n) & 127; // in App\spin
    return $x;
}

function scrub() {
    return preg_filter('/(\w+)\s+(?=.*\1x)/', '', str_repeat('some plain words ', 12)); // in App\scrub
}

function 数える() {
    for (;;) yield spin(30000) . scrub(); // in App\数える
}

function relay() {
    yield from 数える(); // in App\relay
}

class Größe {
    function work() {
        array_map(function () {
            foreach (relay() as $_); // in App\Größe::{closure@25}
        }, [1]);
    }
}

echo "ready\n";
(new \Fiber([new Größe, 'work']))->start(); // in {main}
