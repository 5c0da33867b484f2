//! Special functions for p-values and for the bias of a log-determinant, good to about twelve digits.

/// Asymptotic series are used from here up, and recurrences below.
const LARGE: f64 = 15.0;

/// `ln Γ(x)`, for `x > 0`.
pub fn ln_gamma(x: f64) -> f64 {
    if x < LARGE {
        return ln_gamma(x + 1.0) - x.ln();
    }
    let y = 1.0 / (x * x);
    let series = (1.0 / 12.0 - y * (1.0 / 360.0 - y * (1.0 / 1260.0 - y / 1680.0))) / x;
    (x - 0.5) * x.ln() - x + 0.5 * std::f64::consts::TAU.ln() + series
}

/// `ψ(x)`, the derivative of `ln Γ`, for `x > 0`.
pub fn digamma(x: f64) -> f64 {
    if x < LARGE {
        return digamma(x + 1.0) - 1.0 / x;
    }
    let y = 1.0 / (x * x);
    x.ln() - 0.5 / x - y * (1.0 / 12.0 - y * (1.0 / 120.0 - y * (1.0 / 252.0 - y / 240.0)))
}

/// `b₀ + a₁/(b₁ + a₂/(b₂ + …))`, by Lentz's method. `term(i)` is `(aᵢ, bᵢ)`.
fn continued_fraction(first: f64, term: impl Fn(f64) -> (f64, f64)) -> f64 {
    let nonzero = |x: f64| if x.abs() < 1e-300 { 1e-300 } else { x };
    let (mut value, mut c, mut d) = (nonzero(first), nonzero(first), 0.0);
    for i in 1..100_000 {
        let (a, b) = term(i.into());
        (c, d) = (nonzero(b + a / c), 1.0 / nonzero(b + a * d));
        value *= c * d;
        if (c * d - 1.0).abs() < 1e-15 {
            break;
        }
    }
    value
}

/// The regularised incomplete beta function `Iₓ(a, b)`.
pub(super) fn incomplete_beta(x: f64, a: f64, b: f64) -> f64 {
    if x > (a + 1.0) / (a + b + 2.0) {
        return 1.0 - incomplete_beta(1.0 - x, b, a);
    }
    let front = (ln_gamma(a + b) - ln_gamma(a) - ln_gamma(b) + a * x.ln() + b * (-x).ln_1p()).exp() / a;
    let term = |i: f64| {
        let m = (i / 2.0).floor();
        let numerator = if i == 2.0 * m { m * (b - m) } else { -(a + m) * (a + b + m) };
        (numerator * x / ((a + i - 1.0) * (a + i)), 1.0)
    };
    front / continued_fraction(1.0, term)
}

/// The two-sided p-value of a Pearson correlation `r` over `count` pairs, for `count > 2`.
pub fn correlation_p_value(r: f64, count: usize) -> f64 {
    incomplete_beta((1.0 - r * r).max(0.0), (count as f64 - 2.0) / 2.0, 0.5)
}

/// The chance that a χ² variable with `degrees` of freedom is above `statistic`.
pub fn chi_squared_p_value(statistic: f64, degrees: usize) -> f64 {
    let (a, x) = (degrees as f64 / 2.0, statistic / 2.0);
    let front = (a * x.ln() - x - ln_gamma(a)).exp();
    if x > a + 1.0 {
        return front / continued_fraction(x + 1.0 - a, |i| (-i * (i - a), x + 2.0 * i + 1.0 - a));
    }
    let terms = std::iter::successors(Some((1.0 / a, a)), |&(term, a)| Some((term * x / (a + 1.0), a + 1.0)));
    1.0 - front * terms.map(|(term, _)| term).take_while(|&term| term > 1e-18).sum::<f64>()
}
