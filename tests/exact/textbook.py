"""Textbook models, each with one value in a short form that was worked out apart from the package.

A case is (model, key, form). X goes from 0 to 1 unless the model gives its own changes.
"""

LINEAR = "M = a0 + a*X + Normal(0, s); "
LOGIT = "M = Bernoulli(sigmoid(a0 + a*X)); "
PROBIT = "M = a0 + a*X + Normal(0, 1) > 0; "
COUNT = "M = Poisson(exp(a0 + a*X)); "
PATH, DIRECT = ("X", "M"), ("X", "Y")

CASES = {
    # Mediation, with each pair of links.
    "linear-linear": (
        "X: x0 -> x1; " + LINEAR + "Y = t + c*X + b*M + d*X*M",
        PATH,
        "a*(x1 - x0)*(b + d*(x0 + x1)/2)",
    ),
    "linear-linear, direct": (
        "X: x0 -> x1; " + LINEAR + "Y = t + c*X + b*M + d*X*M",
        DIRECT,
        "(x1 - x0)*(c + d*(a0 + a*(x0 + x1)/2))",
    ),
    "linear-probit": (
        LINEAR + "Y = Phi(t + c*X + b*M)",
        "total",
        "Phi((t + c + b*(a + a0))/sqrt(b**2*s**2 + 1)) - Phi((t + a0*b)/sqrt(b**2*s**2 + 1))",
    ),
    "linear-log": (
        LINEAR + "Y = Poisson(exp(t + c*X + b*M))",
        PATH,
        "(exp(a*b) - 1)*(exp(c) + 1)*exp(t + a0*b + b**2*s**2/2)/2",
    ),
    "linear-logit": (
        "M = a*X + Normal(0, s); Y = Bernoulli(sigmoid(b*M))",
        "after",
        "Integral(phi(z)*sigmoid(b*(a + s*z)), (z, -oo, oo))",
    ),
    "logit-linear": (LOGIT + "Y = t + c*X + b*M + d*X*M", PATH, "(b + d/2)*(sigmoid(a + a0) - sigmoid(a0))"),
    "logit-logit": (
        LOGIT + "Y = Bernoulli(sigmoid(t + c*X + b*M))",
        PATH,
        "(sigmoid(a + a0) - sigmoid(a0))"
        "*(sigmoid(b + c + t) + sigmoid(b + t) - sigmoid(c + t) - sigmoid(t))/2",
    ),
    "logit-logit, before": (
        LOGIT + "Y = Bernoulli(sigmoid(t + c*X + b*M))",
        "before",
        "sigmoid(t) + sigmoid(a0)*(sigmoid(b + t) - sigmoid(t))",
    ),
    "logit-logit, direct": (
        LOGIT + "Y = Bernoulli(sigmoid(t + c*X + b*M))",
        DIRECT,
        "sigmoid(c + t) - sigmoid(t) + (sigmoid(a + a0) + sigmoid(a0))"
        "*(sigmoid(b + c + t) - sigmoid(b + t) - sigmoid(c + t) + sigmoid(t))/2",
    ),
    "logit-log": (
        LOGIT + "Y = exp(t + c*X + b*M)",
        PATH,
        "(exp(b) - 1)*(exp(c) + 1)*(sigmoid(a + a0) - sigmoid(a0))*exp(t)/2",
    ),
    "logit-probit": (
        LOGIT + "Y = Phi(t + c*X + b*M)",
        PATH,
        "(sigmoid(a + a0) - sigmoid(a0))*(Phi(b + c + t) + Phi(b + t) - Phi(c + t) - Phi(t))/2",
    ),
    "probit-linear": (PROBIT + "Y = c*X + b*M", "total", "c + b*(Phi(a + a0) - Phi(a0))"),
    "probit-probit": (
        PROBIT + "Y = t + c*X + b*M + Normal(0, 1) > 0",
        PATH,
        "(Phi(a + a0) - Phi(a0))*(Phi(b + c + t) + Phi(b + t) - Phi(c + t) - Phi(t))/2",
    ),
    "count-linear": (COUNT + "Y = c*X + b*M + d*X*M", PATH, "(b + d/2)*(exp(a) - 1)*exp(a0)"),
    "count-log": (
        COUNT + "Y = exp(b*M + c*X)",
        PATH,
        "(exp(c) + 1)*(exp((exp(b) - 1)*exp(a + a0)) - exp((exp(b) - 1)*exp(a0)))/2",
    ),
    "linear probabilities": ("M = Bernoulli(p + d*X); Y = Bernoulli(q + b*M*X)", DIRECT, "b*(p + d/2)"),
    "two thresholds": (
        "A = a*X + Normal(0, 1); B = b*A + Normal(0, 1); Y = A > 0 and B > 0",
        "after",
        "Phi2(a, a*b/sqrt(b**2 + 1), b/sqrt(b**2 + 1))",
    ),
    # Survival and censoring.
    "exponential survival": ("l: l0 -> l1; T = Exponential(l); Y = T > 1", "total", "exp(-l1) - exp(-l0)"),
    "proportional hazards": (
        "assume t > 0; T = Exponential(l*exp(b*X)); Y = T > t",
        "total",
        "exp(-l*t*exp(b)) - exp(-l*t)",
    ),
    "restricted mean": (
        "T = Exponential(l*exp(b*X)); Y = min(T, 1)",
        "total",
        "((1 - exp(-l*exp(b)))*exp(-b) - 1 + exp(-l))/l",
    ),
    "competing risks": (
        "A = Exponential(l*exp(b*X)); B = Exponential(m); Y = A < B",
        "after",
        "l*exp(b)/(l*exp(b) + m)",
    ),
    "Weibull survival": (
        "assume t > 0; s: s0 -> s1; Y = Weibull(k, s) > t",
        "total",
        "exp(-(t/s1)**k) - exp(-(t/s0)**k)",
    ),
    "mean waiting time": ("l: l0 -> l1; Y = Gamma(k, 1/l)", "total", "k*(1/l1 - 1/l0)"),
    "Tobit": (
        "M = a*X + Normal(0, s); Y = max(0, M + c*X)",
        "total",
        "(a + c)*Phi((a + c)/s) + s*(phi((a + c)/s) - phi(0))",
    ),
    "top coding": (
        "M = m*X + Normal(0, s); Y = min(M, u)",
        "after",
        "u + (m - u)*Phi((u - m)/s) - s*phi((u - m)/s)",
    ),
    "exceedance": ("m: m0 -> m1; Y = Normal(m, s) > t", "total", "Phi((m1 - t)/s) - Phi((m0 - t)/s)"),
    "folded normal": ("Y = abs(Normal(m*X, s))", "after", "m*(2*Phi(m/s) - 1) + 2*s*phi(m/s)"),
    "uniform chance": ("M = Uniform(0, a); Y = X*Bernoulli(M)", "total", "a/2"),
    "reciprocal gamma": ("assume k > 1; G = Gamma(k, 1 + X); Y = 1/G", "total", "-1/(2*(k - 1))"),
    # Production and demand.
    "Cobb-Douglas": (
        "K: K0 -> K1; L: L0 -> L1; Y = A*K**p*L**(1 - p)",
        "K",
        "A*(K1**p - K0**p)*(L0**(1 - p) + L1**(1 - p))/2",
    ),
    "Cobb-Douglas, positive": (
        "assume k > 0, l > 0; K: 1 -> k; L: 1 -> l; Y = A*K**p*L**(1 - p)",
        "K",
        "A*(k**p - 1)*(l**(1 - p) + 1)/2",
    ),
    "CES": (
        "K: K0 -> K1; Y = A*(d*K**r + (1 - d)*L**r)**(1/r)",
        "total",
        "A*((d*K1**r + (1 - d)*L**r)**(1/r) - (d*K0**r + (1 - d)*L**r)**(1/r))",
    ),
    "Leontief": ("assume 0 < k < 1, a > 1; K: k -> 1; Y = A*min(K, a)", "total", "A*(1 - k)"),
    "log utility": ("C: c0 -> c1; Y = w*log(C) + (1 - w)*log(L)", "total", "w*(log(c1) - log(c0))"),
    "Cournot": (
        "c: c0 -> c1; Y = (a - c)**2/(b*(n + 1)**2)",
        "total",
        "((a - c1)**2 - (a - c0)**2)/(b*(n + 1)**2)",
    ),
    "revenue": ("P: p0 -> p1; Q = a - b*P; Y = P*Q", "total", "(p1 - p0)*(a - b*(p0 + p1))"),
    "Solow": (
        "s: s0 -> s1; Y = (s/(n + g + d))**(p/(1 - p))",
        "total",
        "(s1/(n + g + d))**(p/(1 - p)) - (s0/(n + g + d))**(p/(1 - p))",
    ),
    "depreciation": (
        "K: K0 -> K1; A = (1 - d)*K; B = (1 - d)*A + J; C = (1 - d)*B + J; Y = (1 - d)*C",
        "after",
        "(1 - d)*(J*(2 - d) + K1*(1 - d)**3)",
    ),
    # Multipliers and money.
    "multiplier": (
        "G: G0 -> G1; c: c0 -> c1; Y = (I + G)/(1 - c)",
        "total",
        "(G1 + I)/(1 - c1) - (G0 + I)/(1 - c0)",
    ),
    "multiplier, spending": (
        "G: G0 -> G1; c: c0 -> c1; Y = (I + G)/(1 - c)",
        "G",
        "(G1 - G0)*(1/(1 - c0) + 1/(1 - c1))/2",
    ),
    "multiplier with tax": (
        "G: G0 -> G1; Y = (I + G)/(1 - c*(1 - t) + m)",
        "total",
        "(G1 - G0)/(1 - c*(1 - t) + m)",
    ),
    "Gordon": (
        "r: r0 -> r1; g: g0 -> g1; Y = D*(1 + g)/(r - g)",
        "total",
        "D*((1 + g1)/(r1 - g1) - (1 + g0)/(r0 - g0))",
    ),
    "compound interest": ("r: r0 -> r1; Y = P*(1 + r)**10", "total", "P*((1 + r1)**10 - (1 + r0)**10)"),
    "monthly interest": ("Y = P*((1 + r/12)**12)**X", "total", "P*((1 + r/12)**12 - 1)"),
    "annuity": ("C: C0 -> C1; Y = C*(1 - (1 + r)**-n)/r", "total", "(C1 - C0)*(1 - (1 + r)**-n)/r"),
    "bond": (
        "Y = X*(C/(1 + r) + C/(1 + r)**2 + (C + F)/(1 + r)**3)",
        "total",
        "C/(1 + r) + C/(1 + r)**2 + (C + F)/(1 + r)**3",
    ),
    "call option": (
        "assume K > 0, v > 0; S = LogNormal(m*X, v); Y = max(S - K, 0)",
        "after",
        "exp(m + v**2/2)*Phi((m + v**2 - log(K))/v) - K*Phi((m - log(K))/v)",
    ),
    "put option": (
        "assume K > 0, v > 0; S = LogNormal(m*X, v); Y = exp(-r)*max(K - S, 0)",
        "after",
        "(K*Phi((log(K) - m)/v) - exp(m + v**2/2)*Phi((log(K) - m - v**2)/v))*exp(-r)",
    ),
    "digital option": (
        "assume K > 0, v > 0; m: m0 -> m1; Y = LogNormal(m, v) > K",
        "total",
        "Phi((m1 - log(K))/v) - Phi((m0 - log(K))/v)",
    ),
    # Dose, growth and reliability.
    "Michaelis-Menten": ("S: S0 -> S1; Y = V*S/(K + S)", "total", "V*(S1/(K + S1) - S0/(K + S0))"),
    "Hill": ("D: 1 -> d; Y = E0 + Em*D**n/(C**n + D**n)", "total", "Em*(d**n/(C**n + d**n) - 1/(C**n + 1))"),
    "logistic dose": (
        "D: d0 -> d1; Y = L*sigmoid(k*(D - m))",
        "total",
        "L*(sigmoid(k*(d1 - m)) - sigmoid(k*(d0 - m)))",
    ),
    "Gompertz": (
        "t: t0 -> t1; Y = A*exp(-b*exp(-c*t))",
        "total",
        "A*(exp(-b*exp(-c*t1)) - exp(-b*exp(-c*t0)))",
    ),
    "Arrhenius": ("T: T0 -> T1; Y = A*exp(-Ea/(R*T))", "total", "A*(exp(-Ea/(R*T1)) - exp(-Ea/(R*T0)))"),
    "bell curve": ("Y = h*exp(-(X*x - m)**2/(2*w**2))", "after", "h*exp(-(x - m)**2/(2*w**2))"),
    "queue": ("l: l0 -> l1; Y = 1/(mu - l)", "total", "1/(mu - l1) - 1/(mu - l0)"),
    "noisy or": (
        "Y = Bernoulli(p*X) or Bernoulli(q) or Bernoulli(r)",
        "after",
        "1 - (1 - p)*(1 - q)*(1 - r)",
    ),
    "at least one of six": ("p: p0 -> p1; Y = Binomial(6, p) > 0", "total", "(1 - p0)**6 - (1 - p1)**6"),
    "Hill, from no dose": (
        "assume h > 0; D: 0 -> d; Y = E0 + Em*D**h/(C**h + D**h)",
        "total",
        "Em*d**h/(C**h + d**h)",
    ),
    "elasticity": ("X: x -> 1.1*x; Y = b*log(X)", "total", "b*log(11/10)"),
    "guarded coin": ("Y = X*Bernoulli(p) if p <= 1 else p*X", "total", "p"),
    "vaccine": ("v: v0 -> v1; Y = R*(1 - e*v)*(1 - m)", "total", "R*e*(1 - m)*(v0 - v1)"),
    # Several draws against each other.
    "choice among three": (
        "A = a*X + Gumbel(0, s); B = b + Gumbel(0, s); C = c + Gumbel(0, s); Y = C > max(A, B)",
        "after",
        "exp(c/s)/(exp(a/s) + exp(b/s) + exp(c/s))",
    ),
    "first of three risks": (
        "A = Exponential(a*exp(k*X)); B = Exponential(b); C = Exponential(c); Y = A < min(B, C)",
        "after",
        "a*exp(k)/(a*exp(k) + b + c)",
    ),
    "Weibull risks": (
        "A = Weibull(k, exp(b*X)); B = Weibull(k, c); Y = A < B",
        "after",
        "c**k/(c**k + exp(b*k))",
    ),
    "greatest of three normals": (
        "A = a*X + Normal(0, s); B = Normal(0, s); C = Normal(0, 1); Y = max(A, B, C) <= c",
        "after",
        "Phi(c)*Phi(c/s)*Phi((c - a)/s)",
    ),
    "series of unlike parts": (
        "assume t > 0; A = Weibull(k, exp(a*X)); B = Exponential(b); Y = min(A, B) > t",
        "after",
        "exp(-b*t - t**k*exp(-a*k))",
    ),
    "one lognormal above another": (
        "A = LogNormal(m*X, s); B = LogNormal(0, t); Y = A > B",
        "after",
        "Phi(m/sqrt(s**2 + t**2))",
    ),
    "exchange option": (
        "A = LogNormal(m*X, s); B = LogNormal(0, t); Y = max(A - B, 0)",
        "after",
        "exp(m + s**2/2)*Phi((m + s**2)/sqrt(s**2 + t**2)) - exp(t**2/2)*Phi((m - t**2)/sqrt(s**2 + t**2))",
    ),
    "exponential dose-response": ("N = Poisson(d*X); Y = 1 - (1 - r)**N", "after", "1 - exp(-d*r)"),
    "no contact infects": ("N = Poisson(c*X); Y = Binomial(N, p) == 0", "after", "exp(-c*p)"),
}
