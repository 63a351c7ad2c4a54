"""Prove midpoint.py right for all 32-bit inputs, or exit with a counterexample."""

import ast
import sys
from pathlib import Path

import z3

# A branch or a call could treat Z3's symbols differently from numbers, and void the proof.
ALLOWED = (
    *(ast.Module, ast.FunctionDef, ast.arguments, ast.arg, ast.Return, ast.Assign, ast.Expr),
    *(ast.Name, ast.Load, ast.Store, ast.Constant, ast.BinOp, ast.UnaryOp, ast.USub, ast.Invert),
    *(ast.Add, ast.Sub, ast.BitAnd, ast.BitOr, ast.BitXor, ast.LShift, ast.RShift),
)

source = Path("midpoint.py").read_text()
for node in ast.walk(ast.parse(source)):
    if not isinstance(node, ALLOWED):
        sys.exit(f"midpoint.py may not use {type(node).__name__}.")
defined = {}
exec(source, defined)

a, b = z3.BitVecs("a b", 32)
got = defined["midpoint"](a, b)
# With one more bit the sum cannot wrap, and leaving out its lowest bit halves it.
wanted = z3.Extract(32, 1, z3.SignExt(1, a) + z3.SignExt(1, b))

solver = z3.Solver()
solver.add(got != wanted)
answer = solver.check()
if answer == z3.sat:
    terms = (a, b, got, wanted)
    found = (solver.model().eval(term, model_completion=True).as_signed_long() for term in terms)
    sys.exit("Counterexample: midpoint({}, {}) gives {}, and must give {}.".format(*found))
if answer != z3.unsat:
    sys.exit(f"Z3 could not decide: {solver.reason_unknown()}")
print("Proved for all inputs.")
