/* Reduces an angle by whole quarter turns. Small angles subtract a three-part pi / 2. Larger ones
 * multiply by just those digits of 1 / pi that affect the fraction of a turn (Payne and Hanek's
 * method), picked by selects with no table, so that a loop around them still vectorises. */

#define FC_HALF_PI 0x1.921fb54442d18p0
#define FC_HALF_PI_LO 0x1.1a62633145c07p-54
#define FC_HALF_PIF 0x1.921fb6p0F
#define FC_HALF_PI_LOF (-0x1.777a5cp-25F)
/* The largest angle that the short reduction handles. */
#define FC_ANGLE_NEAR 0x1p40
#define FC_ANGLE_NEARF 0x1p15F

/* quadrant * pi / 2 + rest. Only the two lowest bits of the quadrant count. */
typedef struct {
    FC_PAIR rest;
    FC_WORD quadrant;
} FC_(angle);

FC_INLINE FC_(angle) FC_(angle_near)(FC_REAL x) {
    const FC_REAL shift = FC_BY_TYPE(0x1.8p52, 0x1.8p23F);
    FC_REAL shifted = FC_(fma)(x, FC_BY_TYPE(0x1.45f306dc9c883p-1, 0x1.45f306p-1F), shift);
    FC_REAL k = shifted - shift;
    FC_PAIR middle = FC_(exact_product)(k, -FC_CONST(HALF_PI_LO));
    FC_PAIR rest = FC_(ordered_sum)(FC_(fma)(k, -FC_CONST(HALF_PI), x), middle.hi);
    FC_REAL lo = FC_(fma)(k, FC_BY_TYPE(0x1.f1976b7ed8fbcp-110, 0x1.ee59dap-50F), middle.lo);
    FC_(angle) angle = {{rest.hi, rest.lo + lo}, FC_(bits)(shifted)};
    return angle;
}

#if FC_IN_DOUBLE
/* Consecutive signed digits of 1 / (2 pi) in base 2^52, each divided by the base. */
typedef struct {
    double a, b, c, d;
} fc_digits;

FC_INLINE fc_digits fc_digits_of(double a, double b, double c, double d) {
    fc_digits digits = {a, b, c, d};
    return digits;
}

FC_INLINE fc_digits fc_digits_pick(uint64_t bit, fc_digits set, fc_digits clear) {
    return fc_digits_of(bit ? set.a : clear.a, bit ? set.b : clear.b, bit ? set.c : clear.c,
                        bit ? set.d : clear.d);
}
typedef struct {
    fc_digits head;
    double last;
} fc_bit_window;

/* Five digits from position `first`, 0 to 19, by a barrel shift. Position 0 is the integer part. */
FC_INLINE fc_bit_window fc_turn_window(uint64_t first) {
    fc_digits from0 = {0, 0x1.45f306dc9c88p-3, 0x1.529fc2757d1f4p-2, 0x1.34ddc0db62958p-2};
    fc_digits from4 = {0x1.93c439041fe5p-2, 0x1.63abdebbc561cp-2, -0x1.1b7238b7b6458p-3,
                       -0x1.1ff9b6d115f64p-2};
    fc_digits from8 = {0x1.1921cfe1deb1cp-2, 0x1.62534e7dd1048p-3, -0x1.415a28976f63p-3,
                       0x1.9c7026b45f7e4p-2};
    fc_digits from12 = {0x1.3991d6398354p-6, -0x1.8c16c6f740e88p-3, -0x1.036be27003b4p-5,
                        -0x1.0fd33f8086p-13};
    fc_digits from16 = {-0x1.0ee74a5f592ep-2, -0x1.25930261b06ap-3, 0x1.36e9e8c7ecd4p-3,
                        -0x1.a015d28ad8454p-2};
    fc_digits from20 = {0x1.faf97c5ecf42p-4, -0x1.8c10eb5ada2bp-3, -0x1.404a04ee072a4p-2,
                        0x1.0856033046fc8p-2};
    fc_digits p = fc_digits_pick(first & 16, from16, fc_digits_pick(first & 8, from8, from0));
    fc_digits q = fc_digits_pick(first & 16, from20, fc_digits_pick(first & 8, from12, from4));
    fc_digits r = fc_digits_pick(first & 8, from16, from8);
    p = fc_digits_pick(first & 4, q, p);
    q = fc_digits_pick(first & 4, r, q);
    p = fc_digits_pick(first & 2, fc_digits_of(p.c, p.d, q.a, q.b), p);
    q = fc_digits_pick(first & 2, fc_digits_of(q.c, q.d, 0, 0), q);
    fc_bit_window window = {fc_digits_pick(first & 1, fc_digits_of(p.b, p.c, p.d, q.a), p),
                            first & 1 ? q.b : q.a};
    return window;
}

/* a b exactly, as an integer and a fraction. */
FC_INLINE fc_pair fc_whole_and_fraction(double a, double b) {
    double whole = fc_rint(a * b);
    return fc_pair_of(whole, fc_fma(a, b, -whole));
}

/* For x >= 1, which is integer * unit * 2^(52 (first - 1)) with a unit from 1 to 2^51. Digits
 * before `first` add only whole turns. The long multiplication is exact down to its last column. */
FC_INLINE fc_angle fc_angle_far(double x) {
    uint64_t exponent = (fc_bits(x) >> 52) - 1023;
    uint64_t first = exponent * 1261 >> 16; /* exponent / 52 */
    double unit = fc_from_bits((exponent - 52 * first + 1023) << 52);
    double integer = fc_from_bits((fc_bits(x) & 0xfffffffffffffU) | fc_bits(0x1p52));
    fc_bit_window window = fc_turn_window(first);
    fc_pair a = fc_whole_and_fraction(integer, window.head.a);
    fc_pair b = fc_whole_and_fraction(integer, window.head.b);
    fc_pair c = fc_whole_and_fraction(integer, window.head.c);
    fc_pair d = fc_whole_and_fraction(integer, window.head.d);
    double high = fc_fma(b.hi, 0x1p-52, a.lo) * unit;
    double middle = fc_fma(c.hi, 0x1p-52, b.lo) * (unit * 0x1p-52);
    double low = fc_fma(d.hi, 0x1p-52, c.lo) * (unit * 0x1p-104);
    double lowest = fc_fma(integer * 0x1p-52, window.last, d.lo) * (unit * 0x1p-156);
    high -= fc_rint(high);
    double shifted = fc_fma(high + middle, 4, 0x1.8p52);
    fc_pair upper = fc_ordered_sum(fc_fma(shifted - 0x1.8p52, -0.25, high), middle);
    fc_pair turns = fc_ordered_sum(upper.hi, low);
    turns.lo += upper.lo + lowest;
    fc_pair turn = {4 * FC_HALF_PI, 4 * FC_HALF_PI_LO};
    fc_angle angle = {fc_pair_multiply(turns, turn), fc_bits(shifted)};
    return angle;
}
#else
/* A float needs only two doubles of 2 / pi, less the leading bits that add whole turns. */
FC_INLINE fc_anglef fc_angle_farf(float narrow) {
    double x = narrow;
    double hi = x < 0x1p76 ? (x < 0x1p50 ? 0x1.45f306dc9c883p-1 : -0x1.1b1bbead603d9p-28)
                           : (x < 0x1p102 ? -0x1.5ac07b1505c16p-53 : -0x1.505c1596447e5p-81);
    double lo = x < 0x1p76 ? (x < 0x1p50 ? -0x1.6b01ec5417056p-55 : 0x1.5f47d4d377037p-82)
                           : (x < 0x1p102 ? 0x1.a6ee06db14acdp-107 : 0x1.b14acc9e21c82p-135);
    double shifted = fc_fma(x, hi, x * lo) + 0x1.8p52;
    double rest = fc_fma(x, lo, fc_fma(x, hi, 0x1.8p52 - shifted)) * FC_HALF_PI;
    /* Cut by a mask, because gcc 12's vectoriser can drop a round trip through float. */
    double head = fc_from_bits(fc_bits(rest) & 0xffffffffe0000000U);
    fc_anglef angle = {{(float)head, (float)(rest - head)}, (uint32_t)fc_bits(shifted)};
    return angle;
}
#endif

/* For x >= 0. An infinity or a NaN goes the short way, which makes it a NaN. */
FC_INLINE FC_(angle) FC_(angle_any)(FC_REAL x) {
    if (x > FC_CONST(ANGLE_NEAR) && x < FC_CONST(INFINITY))
        return FC_(angle_far)(x);
    return FC_(angle_near)(x);
}
