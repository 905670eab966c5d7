"""Thirty standard models from five fields. Each has one size, n, whose default is the usual one.

The equations are the textbook ones, and the numbers are made up. `Mod` spreads them over the members.
"""

ECONOMICS = {
    "Multiplier and accelerator": """n = 20  # periods
        G: 100 -> 120; c: 0.6 -> 0.65; Y[0] = 250; Y[1] = 250
        Y[t] = c*Y[t-1] + 0.8*c*(Y[t-1] - Y[t-2]) + G  for t in 2..n""",
    "Cobweb market": """n = 12  # seasons
        demand: 100 -> 110; cost: 10 -> 12; P[0] = 30
        Q[t] = 1.5*(P[t-1] - cost)  for t in 1..n
        P[t] = (demand - Q[t])/2  for t in 1..n""",
    "Input and output, three rounds": """n = 8  # sectors
        D[i]: 10 + i -> 12 + Mod(7*i, 5)  for i in 1..n
        X[0,i] = D[i]  for i in 1..n
        X[r,i] = D[i] + sum((1 + Mod(i*j, 7))/(10*n)*X[r-1,j] for j in 1..n)  for r in 1..3 for i in 1..n
        output = sum(X[3,i] for i in 1..n)""",
    "Cobb-Douglas production": """n = 4  # inputs
        X[i]: 10 + i -> 11 + 1.1*i  for i in 1..n
        output = prod(X[i]**(1/n) for i in 1..n)""",
    "CES price index": """n = 8  # goods
        P[i]: 1 + i/10 -> 1 + Mod(7*i, 11)/9  for i in 1..n
        index = (sum(P[i]**-2 for i in 1..n)/n)**-0.5""",
    "Public debt": """n = 10  # years
        r: 0.02 -> 0.04; g: 0.03 -> 0.02; deficit: 0.01 -> 0.02; B[0] = 0.6
        B[t] = B[t-1]*(1 + r)/(1 + g) + deficit  for t in 1..n""",
    "Logit market share": """n = 5  # brands
        P[i]: 2 + i/10 -> 2 + Mod(3*i, 7)/8  for i in 1..n
        U[i] = exp(-1.5*P[i])  for i in 1..n
        share = U[1]/(1 + sum(U[i] for i in 1..n))""",
}
EPIDEMIOLOGY = {
    "SIS epidemic": """n = 10  # weeks
        beta: 0.5 -> 0.35; I[0] = 0.01
        I[t] = 0.8*I[t-1] + beta*I[t-1]*(1 - I[t-1])  for t in 1..n""",
    "Early SEIR growth": """n = 14  # days
        beta: 0.6 -> 0.4; recovery: 0.2 -> 0.25; E[0] = 10; I[0] = 1
        E[t] = 0.75*E[t-1] + beta*I[t-1]  for t in 1..n-1
        I[t] = (1 - recovery)*I[t-1] + 0.25*E[t-1]  for t in 1..n""",
    "Life expectancy": """n = 10  # age groups
        q[i]: 0.001*i -> 0.0008*i  for i in 1..n
        L[0] = 1
        L[i] = L[i-1]*(1 - q[i])  for i in 1..n
        years = sum(L[i] for i in 1..n)""",
    "Crude death rate": """n = 10  # age groups
        people[i]: 900 - 3*i -> 800 + Mod(37*i, 90)  for i in 1..n
        rate[i]: 0.001*i -> 0.0009*i  for i in 1..n
        crude = sum(people[i]*rate[i] for i in 1..n)/sum(people[i] for i in 1..n)""",
    "Logistic risk score": """n = 8  # risk factors
        X[i]: 0 -> 1  for i in 1..n
        risk = sigmoid(-4 + sum((1 + Mod(3*i, 7))/10*X[i] for i in 1..n))""",
    "Chain of transmission": """n = 6  # contacts
        masks: 0 -> 1; ill[0] = 1
        ill[t] = Bernoulli(0.02 + (0.7 - 0.3*masks)*ill[t-1])  for t in 1..n""",
}
RELIABILITY = {
    "Series system": """n = 10  # parts
        R[i]: 0.99 - Mod(i, 7)/1000 -> 0.995 - Mod(i, 3)/1000  for i in 1..n
        works = prod(R[i] for i in 1..n)""",
    "Redundant pairs in series": """n = 5  # pairs
        R[i,j]: 0.9 - Mod(i + j, 5)/100 -> 0.95 - Mod(i*j, 3)/100  for i in 1..n for j in 1..2
        pair[i] = 1 - (1 - R[i,1])*(1 - R[i,2])  for i in 1..n
        works = prod(pair[i] for i in 1..n)""",
    "k out of n": """n = 5  # parts
        p[i]: 0.7 -> 0.75 + Mod(i, 4)/20  for i in 1..n
        up[i] = Bernoulli(p[i])  for i in 1..n
        works = sum(up[i] for i in 1..n) >= 0.7*n""",
    "Fault tree": """n = 6  # cut sets
        fails[i]: 0 -> 1  for i in 1..2*n+1
        cut[i] = fails[2*i-1] and fails[2*i] and fails[2*i+1]  for i in 1..n
        top = any(cut[i] for i in 1..n)""",
    "Availability with repair": """n = 12  # months
        failure: 0.05 -> 0.03; repair: 0.5 -> 0.6; A[0] = 1
        A[t] = (1 - failure)*A[t-1] + repair*(1 - A[t-1])  for t in 1..n""",
    "Weakest link": """n = 10  # links
        strength[i]: 50 + Mod(17*i, 23) -> 55 + Mod(11*i, 19)  for i in 1..n
        load = min(strength[i] for i in 1..n)""",
}
VOTING = {
    "Electoral college": """n = 51  # states
        V[i]: 0 -> 1  for i in 1..n
        wins = sum((3 + Mod(i*i*i, 17))*V[i] for i in 1..n) > 5.5*n""",
    "Council with vetoes": """n = 10  # elected members
        P[i]: 0 -> 1  for i in 1..5
        E[i]: 0 -> 1  for i in 1..n
        passes = all(P[i] for i in 1..5) and sum(E[i] for i in 1..n) >= 0.4*n""",
    "Two chambers and a president": """n = 10  # senators
        H[i]: 0 -> 1  for i in 1..4*n
        S[i]: 0 -> 1  for i in 1..n
        president: 0 -> 1
        house = sum(H[i] for i in 1..4*n); senate = sum(S[i] for i in 1..n)
        law = (president and house > 2*n and senate > n/2) or (house > 8*n/3 and senate > 2*n/3)""",
    "Shareholders": """n = 12  # holders
        V[i]: 0 -> 1  for i in 1..n
        carried = sum(floor(1000/i)*V[i] for i in 1..n) > sum(floor(1000/i) for i in 1..n)/2""",
    "Districts of three": """n = 5  # districts
        V[d,i]: 0 -> 1  for d in 1..n for i in 1..3
        seat[d] = sum(V[d,i] for i in 1..3) >= 2  for d in 1..n
        majority = sum(seat[d] for d in 1..n) > n/2""",
}
BUSINESS = {
    "Price and volume": """n = 20  # products
        price[i]: 10 + Mod(7*i, 13) -> 10.5 + Mod(7*i, 13)  for i in 1..n
        units[i]: 100 + i -> 90 + Mod(31*i, 47)  for i in 1..n
        revenue = sum(price[i]*units[i] for i in 1..n)""",
    "Subscribers with churn": """n = 12  # months
        churn: 0.05 -> 0.04; signups: 100 -> 120; price: 10 -> 11; N[0] = 1000
        N[t] = (1 - churn)*N[t-1] + signups  for t in 1..n
        revenue = price*sum(N[t] for t in 1..n)""",
    "Profit margin": """n = 4  # divisions
        sales[i]: 100 + 7*i -> 105 + Mod(13*i, 31)  for i in 1..n
        costs[i]: 70 + 3*i -> 72 + Mod(11*i, 23)  for i in 1..n
        revenue = sum(sales[i] for i in 1..n)
        margin = (revenue - sum(costs[i] for i in 1..n))/revenue""",
    "Market concentration": """n = 8  # firms
        sales[i]: 100 + 9*i -> 90 + Mod(29*i, 83)  for i in 1..n
        index = sum(sales[i]**2 for i in 1..n)/sum(sales[i] for i in 1..n)**2""",
    "Stock with lost sales": """n = 12  # weeks
        order: 9 -> 11; stock[0]: 10 -> 14
        sold[t] = min(stock[t-1] + order, 6 + Mod(5*t, 11))  for t in 1..n
        stock[t] = stock[t-1] + order - sold[t]  for t in 1..n-1
        sales = sum(sold[t] for t in 1..n)""",
    "Bass diffusion": """n = 10  # years
        p: 0.03 -> 0.04; q: 0.38 -> 0.3; F[0] = 0
        F[t] = F[t-1] + (p + q*F[t-1])*(1 - F[t-1])  for t in 1..n""",
}

MODELS = ECONOMICS | EPIDEMIOLOGY | RELIABILITY | VOTING | BUSINESS
