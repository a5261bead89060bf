"""Random structured programs, each as IL and as a function that runs one thread by itself."""

import random
from typing import NamedTuple

from tests.il.models import RELATIONS

VARIABLES = [f"r{register}.{component}" for register in (0, 1) for component in "xyzw"]
OPERATIONS = {"iadd": int.__add__, "ixor": int.__xor__, "imul": int.__mul__, "umin": min}


class Code(NamedTuple):
    lines: list[str]
    run: object  # takes the thread's variables, and gives "break", "continue", "ret" or None


def sequence(parts):
    def run(variables):
        return next(filter(None, (part.run(variables) for part in parts)), None)

    return Code([line for part in parts for line in part.lines], run)


class Generator:
    def __init__(self, seed):
        self.rng, self.counters = random.Random(seed), 0
        self.functions = []

    def source(self):
        """Few are the thread's id, so that some variables and conditions stay uniform."""
        return self.rng.choice([*VARIABLES * 2, "vAbsTidFlat.x", *map(str, range(1, 9))])

    def arithmetic(self, *_):
        name, target = self.rng.choice(list(OPERATIONS)), self.rng.choice(VARIABLES)
        sources = self.source(), self.source()

        def run(variables):
            values = (variables[each] if each in variables else int(each) for each in sources)
            variables[target] = OPERATIONS[name](*values) % 2**32

        return Code([f"{name} {target}, {', '.join(sources)}"], run)

    def log(self, *_):
        source = self.rng.choice(VARIABLES)

        def run(variables):
            variables["log"] = (variables["log"] * 31 + variables[source]) % 2**32

        return Code([f"imad g[vAbsTidFlat.x + 256].x, g[vAbsTidFlat.x + 256].x, 31, {source}"], run)

    def condition(self, stem, last=""):
        """Lines that end with a conditional form of `stem`, and the test."""
        source, forms = self.rng.choice([*VARIABLES, "vAbsTidFlat.x"]), ["_logicalz", "_logicalnz"]
        forms += ["nz"] * (stem in ("if", "call")) + ["c"] * (stem not in ("ret", "call"))
        form, bits = self.rng.choice(forms), self.rng.choice([1, 2, 3, 64])
        lines = [f"iand r2.x, {source}, {bits}"]
        if form == "c":
            relation = self.rng.choice(list(RELATIONS))
            lines += ["utof r2.x, r2.x", f"{stem}c_relop({relation}) r2.x, 1.0"]
            return Code(lines, lambda variables: RELATIONS[relation](variables[source] & bits, 1))
        lines.append(f"{stem}{form} r2.x{last}")
        return Code(lines, lambda variables: bool(variables[source] & bits) == form.endswith("nz"))

    def leave(self, depth, exits):
        kind = self.rng.choice(exits)
        if self.rng.random() < 0.2:
            return Code([self.rng.choice(["ret", "ret_dyn"]) if kind == "ret" else kind], lambda _: kind)
        lines, holds = self.condition(kind)
        return Code(lines, lambda variables: kind if holds(variables) else None)

    def branch(self, depth, exits):
        test, first = self.condition("if"), self.body(depth, exits)
        second = self.body(depth, exits) if self.rng.random() < 0.5 else sequence([])
        lines = [*test.lines, *first.lines, *(["else", *second.lines] if second.lines else []), "endif"]
        return Code(lines, lambda variables: (first if test.run(variables) else second).run(variables))

    def loop(self, depth, exits):
        self.counters += 1
        counter, rounds = f"r{10 + self.counters}", self.rng.randrange(4)
        if self.rng.random() < 0.3:
            head = [f"def i{self.counters}, {rounds}, 0, 0", f"loop i{self.counters}"]
        else:
            head = [f"mov {counter}.x, {rounds}", "whileloop", f"break_logicalz {counter}.x"]
            head.append(f"iadd {counter}.x, {counter}.x, -1")
        body = self.body(depth, ["break", "break", "continue", "ret"])

        def run(variables):
            for _ in range(rounds):
                if (signal := body.run(variables)) in ("break", "ret"):
                    return "ret" if signal == "ret" else None

        return Code([*head, *body.lines, "endloop"], run)

    def switch(self, depth, exits):
        source, labels = self.rng.choice(VARIABLES), self.rng.sample([0, 1, 2, 3, None], 3)
        cases = [self.body(depth, ["break", "break", *exits]) for _ in labels]

        def run(variables):
            chosen = variables[source] & 3 if variables[source] & 3 in labels else None
            signal = sequence(cases[labels.index(chosen) :]).run(variables) if chosen in labels else None
            return None if signal == "break" else signal

        lines = [f"iand r2.x, {source}, 3", "switch r2.x"]
        for label, case in zip(labels, cases, strict=True):
            lines += ["default" if label is None else f"case {label}", *case.lines]
        return Code([*lines, "endswitch"], run)

    def call(self, depth, exits):
        if not self.functions or self.rng.random() < 0.5:
            self.functions.append(self.body(depth, ["ret"]))
        number = self.rng.randrange(len(self.functions))
        always = Code([f"call {number}"], lambda _: True)
        test = self.rng.choice([always, self.condition("call", f", {number}")])

        def run(variables):
            if test.run(variables):
                self.functions[number].run(variables)

        return Code(test.lines, run)

    def body(self, depth, exits):
        kinds = [self.arithmetic] * 5 + [self.log, self.leave]
        kinds += [self.branch, self.branch, self.loop, self.loop, self.switch, self.call] * (depth > 0)
        return sequence([self.rng.choice(kinds)(depth - 1, exits) for _ in range(self.rng.randint(1, 4))])

    def program(self):
        """It leaves r0 and r1 in g[id] and g[id + 128], or only some of them, and a hash in g[id + 256]."""
        main = sequence([self.branch(3, ["ret"]), self.loop(3, ["ret"]), self.body(3, ["ret"])])
        self.functions.append(main)
        self.kept = self.rng.choice([VARIABLES, self.rng.sample(VARIABLES, 2)])
        lines = ["mov r0, 3", "mov r1, 6", f"call {len(self.functions) - 1}"]
        lines += [f"mov g[vAbsTidFlat.x + {128 * int(name[1])}].{name[-1]}, {name}" for name in self.kept]
        lines.append("endmain")
        for number, function in enumerate(self.functions):
            lines += [f"func {number}", *function.lines, "endfunc"]

        def run(thread):
            variables = {name: 3 + 3 * int(name[1]) for name in VARIABLES} | {
                "vAbsTidFlat.x": thread,
                "log": 0,
            }
            main.run(variables)
            return [*(variables[name] * (name in self.kept) for name in VARIABLES), variables["log"], 0, 0, 0]

        return Code(lines, run)
