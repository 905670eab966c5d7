from symrsv.core.decimals import decimal_text, measured_text  # noqa: F401
