//! What follows the options in each `--help`.

pub const ALL: &str = "\
Examples:
  backsolve info A.mtx --plot A.svg
  backsolve solve A.mtx b.mtx -o x.mtx
  backsolve solve data.mat:K data.mat:f -o x.csv
  backsolve convert A.rua A.npz
  mpirun -n 8 backsolve solve A.npy b.npy -o x.npy

Files are Matrix Market (.mtx), Harwell-Boeing (.rua, .rb, …), MATLAB (.mat), NumPy (.npy, .npz) or text (.csv, .tsv, .txt).
FILE:NAME picks a variable from a .mat or .npz file.

Exit status: 0 solved; 1 no trustworthy solution; 2 bad usage or input; 3 the machine cannot.";

pub const SOLVE: &str = "\
Examples:
  backsolve solve A.csv b.csv -o x.csv
  backsolve solve problem.mat --plot convergence.svg
  backsolve solve A.npy B.npy -o X.npy --json
  backsolve solve A.mtx b.mtx --method cg --preconditioner ic --tol 1e-10
  mpirun -n 8 backsolve solve A.mtx b.mtx -o x.npy";

pub const LSTSQ: &str = "\
Examples:
  backsolve lstsq design.csv observed.csv -o coefficients.csv
  backsolve lstsq A.mtx b.mtx --method svd --json";

pub const INFO: &str = "\
Examples:
  backsolve info A.mtx --plot A.svg
  backsolve info data.mat:K --json";

pub const CONVERT: &str = "\
Examples:
  backsolve convert problem.mat A.mtx
  backsolve convert data.npz:b b.csv";

pub const BENCH: &str = "\
Examples:
  backsolve bench lu -n 4000
  backsolve bench nas-cg --class B
  mpirun -n 8 backsolve bench nas-cg --class B --exchange halo";

pub const PLAN: &str = "\
Examples:
  backsolve plan lu -n 20000 --mbits 1000
  backsolve plan product -n 1000000 --ranks 256";

pub const COMPLETIONS: &str = "\
Examples:
  backsolve completions bash > ~/.local/share/bash-completion/completions/backsolve
  backsolve completions fish > ~/.config/fish/completions/backsolve.fish";
