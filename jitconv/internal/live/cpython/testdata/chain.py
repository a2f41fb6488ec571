"""Keeps a second thread in stacks that are known. Each comment names the function whose line it is on."""
import _thread
import time


def spin(n):
    while n: n -= 1  # in spin


class Größe:
    def __init__(self):
        spin(3000)  # in __init__


def 数える():
    for _ in range(10): yield Größe()  # in 数える


def key(item):
    return len(list(数える()))  # in key


def work():
    while True: sorted(range(10), key=key)  # in work


_thread.start_new_thread(work, ())
time.sleep(0.2)
print("ready", flush=True)
time.sleep(600)
