"""Two edits to the C++ that Inductor writes for a CPU. Neither touches the function's logic."""

import re

# What a package may ask of torch around its kernel, if calling that kernel again is a whole call.
HARMLESS = re.compile(r"aoti_torch_(empty_strided|_reinterpret_tensor|get_\w+)")
KERNEL_CALL = re.compile(r"^ +(cpp_fused\w*)(\(.*\);)$", re.MULTILINE)
FIRST_INPUT = re.compile(
    r"^ +auto inputs = steal_from_raw_handles\w+\(input_handles, (\d+)\);", re.M
)

LAST_INPUT = """    int64_t* more_calls;
    aoti_torch_get_data_ptr(input_handles[{}], (void**)&more_calls);
"""
LOOP = r"""    [&](auto... arguments) {
        for (int64_t left = *more_calls; left >= 0; --left) \1(arguments...);
        *more_calls = 0;
    }\2"""

# Inductor's vector forms of asinh and atanh are not these members, so they are left out.
MEMBERS = (
    "acos acosh asin atan atan2 cos cosh erf erfc exp exp2 hypot lgamma log log10 log1p log2 pow "
    "sin sinh tan tanh"
)
INEXACT = {name: f"x.{name}(more...)" for name in MEMBERS.split()}
INEXACT["expm1"] = "x.exp() - decltype(x)(1)"
IN_A_LANE = """
template <typename Function, typename... Numbers>
static inline auto in_a_lane(Function function, Numbers... numbers) {
    using Number = decltype(std::sqrt((numbers + ...)));
    Number lanes[at::vec::Vectorized<Number>::size()];
    function(at::vec::Vectorized<Number>(numbers)...).store(lanes);
    return lanes[0];
}
"""


def with_a_loop(wrapper: str) -> str:
    """Make as many more calls as the last input says, and set it to 0.

    Entering a package costs more than a step of a hundred runs. One that does more than call a
    single kernel is left as it is, and so leaves its last input alone.
    """
    head, start, rest = wrapper.partition("void AOTInductorModel::run_impl(")
    body, end, tail = rest.partition("// AOTInductorModel::run_impl")
    inputs, asked = FIRST_INPUT.search(body), re.findall(r"\baoti_torch_\w+", body)
    if not inputs or len(KERNEL_CALL.findall(body)) != 1 or not all(map(HARMLESS.fullmatch, asked)):
        return wrapper
    body = body.replace(inputs[0], LAST_INPUT.format(int(inputs[1]) - 1) + inputs[0])
    return head + start + KERNEL_CALL.sub(LOOP, body) + end + tail


def with_vector_rounding(kernels: str) -> str:
    """Runs that do not fill a vector get scalar code, in which `exp` would round another way."""
    if "at::vec::" not in kernels:  # all runs get scalar code
        return kernels
    edited = re.sub(
        rf"\bstd::({'|'.join(INEXACT)})\(",
        lambda call: f"in_a_lane([](auto x, auto... more) {{ return {INEXACT[call[1]]}; }}, ",
        kernels,
    )
    head, start, rest = edited.partition('extern "C"')
    return head + IN_A_LANE + start + rest
