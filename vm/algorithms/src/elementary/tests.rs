//! The errors, measured against series in twice the precision, and the order of results where the tables change.

use proptest::prelude::*;

use super::*;

fn exact_exp(exponent: Wide) -> Wide {
    let twos = libm::round(exponent.0 / Wide::LN_2.0);
    let power = exponent.plus(Wide::LN_2.times(Wide::of(-twos))).series(1, 0);
    Wide(libm::scalbn(power.0, twos as i32), libm::scalbn(power.1, twos as i32))
}

fn exact_log(value: f64) -> Wide {
    let (fraction, twos) = if (0.5..2.0).contains(&value) { (value, 0) } else { libm::frexp(value) };
    Wide::of(fraction).ln().plus(Wide::LN_2.times(Wide::of(twos.into())))
}

fn exact_sin(angle: f64, quarters: i64) -> Wide {
    let turned = libm::round(angle / Wide::PI.0 * 2.0);
    let (rest, quarters) = (Wide::of(angle).plus(Wide::PI.times(Wide::of(-turned / 2.0))), turned as i64 + quarters);
    rest.series(2, 1 - (quarters & 1) as u32).times(Wide::of(1.0 - (quarters & 2) as f64))
}

fn error(found: f64, exact: Wide) -> f64 {
    ((found - exact.0 - exact.1) / (exact.0.abs().next_up() - exact.0.abs())).abs()
}

proptest! {
    #![proptest_config(crate::seeded(5000))]

    #[test]
    fn errors_are_little_over_half_a_unit(value in -650.0..650.0f64, smaller in 0..16i32, other in -1.0..1.0f64) {
        let value = libm::scalbn(value, -smaller);
        let (base, angle) = (exp(value) * (1.0 + other * 1e-9), value * 1000.0);
        let exponent = other * 600.0 / value;
        let errors = [
            error(exp(value), exact_exp(Wide::of(value))),
            error(log(base), exact_log(base)),
            error(log10(base), exact_log(base).over(exact_log(10.0))),
            error(pow(base, exponent), exact_exp(exact_log(base).times(Wide::of(exponent)))),
            error(sin(value), exact_sin(value, 0)),
            error(cos(value), exact_sin(value, 1)),
            error(sin(angle), exact_sin(angle, 0)),
        ];
        prop_assert!(errors.iter().all(|&error| error < 0.6), "{errors:?}");
    }
}

#[test]
fn what_a_double_can_hold_is_exact() {
    for base in -40i64..=40 {
        for exponent in (0..64).take_while(|&exponent| base.abs().saturating_pow(exponent) < 1 << 53) {
            assert_eq!(pow(base as f64, exponent.into()), base.pow(exponent) as f64);
        }
    }
    (0..=22).for_each(|exponent| assert_eq!(log10(10u128.pow(exponent) as f64), exponent.into()));
    (-1074..1024).for_each(|exponent| assert_eq!(pow(2.0, exponent.into()), libm::scalbn(1.0, exponent)));
    assert_eq!([exp(0.0), log(1.0), sin(-0.0), cos(0.0)].map(f64::to_bits), [1.0, 0.0, -0.0, 1.0].map(f64::to_bits));
}

#[test]
fn results_keep_their_order_from_one_entry_to_the_next() {
    let check = |function: extern "C" fn(f64) -> f64, border: f64| {
        let results: [f64; 17] =
            core::array::from_fn(|step| function(f64::from_bits(border.to_bits() - 8 + step as u64)));
        assert!(results.is_sorted() || results.iter().rev().is_sorted(), "at {border}");
    };
    for step in -500..500 {
        let middle = f64::from(step) + 0.5;
        check(exp, middle * Wide::LN_2.0 / STEPS as f64);
        for function in [sin, cos] {
            let angle = |steps: f64| steps * Wide::PI.0 * 2.0 / STEPS as f64;
            let borders = [angle(middle), angle(step.into()) + 1e-6, angle(step.into()) - 1e-6];
            borders.into_iter().for_each(|border| check(function, border));
        }
    }
    for step in 0..20 * STEPS as u64 {
        let border = f64::from_bits((FIRST_POINT - (10 << 52) + (step << POINT_SHIFT)) + (1 << (POINT_SHIFT - 1)));
        check(log, border);
        check(log10, border);
    }
}
