"""Runs stacks of known shapes one after another, each for the same CPU time."""
import asyncio
import os
import sys
import threading
import time
import zlib

SECONDS = 0.15
DATA = bytes(20000)


def spin(n):
    while n: n -= 1


def repeat(step):
    end = time.thread_time() + SECONDS
    while time.thread_time() < end:
        step()


def leaf(n): return n * 5 % 11
def left_inner(n): return leaf(n + 1) + 1
def right_inner(n): return leaf(n + 1) + 1
def left(n): return left_inner(n + 2) + 1
def right(n): return right_inner(n + 2) + 1


def calls():
    for _ in range(2000):
        left(1)
        right(1)


def checksum():
    zlib.adler32(DATA)


def split():
    for _ in range(50):
        checksum()
        spin(300)


class Point:
    def __init__(self):
        spin(1000)


def key(n):
    Point()
    return n


def callback():
    sorted(range(20), key=key)


def numbers():
    for _ in range(20):
        yield spin(1000)


def relay():
    yield from numbers()


def generator():
    list(relay())


async def step():
    await asyncio.sleep(0)
    spin(200000)


async def task():
    await step()


def coroutine():
    asyncio.run(task())


def deep(levels=500):
    return deep(levels - 1) if levels else spin(100000)


def even(): spin(10000)
def odd(): spin(10000)


def reuse():
    for name in "even", "odd_":
        names = {"target": globals()[name.rstrip("_")]}
        exec("def made_%s(): target()" % name, names)
        names.pop("made_" + name)()


def in_thread(): spin(10000)
def in_child(): spin(10000)


for shape in calls, split, callback, generator, coroutine, deep, reuse:
    repeat(shape)
thread = threading.Thread(target=repeat, args=[in_thread])
thread.start()
thread.join()
if os.fork():
    sys.exit(os.wait()[1])
repeat(in_child)
