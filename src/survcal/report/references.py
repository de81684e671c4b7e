"""The sources that a methods paragraph may cite."""

REFERENCES = {
    "aalen": "Aalen OO, Johansen S. An empirical transition matrix for non-homogeneous Markov "
    "chains based on censored observations. Scand J Stat 1978;5:141-150.",
    "austin": "Austin PC, Harrell FE, van Klaveren D. Graphical calibration curves and the "
    "integrated calibration index (ICI) for survival models. Stat Med 2020;39:2714-2742.",
    "bh": "Benjamini Y, Hochberg Y. Controlling the false discovery rate: a practical and powerful "
    "approach to multiple testing. J R Stat Soc B 1995;57:289-300.",
    "breslow": "Breslow N. Covariance analysis of censored survival data. Biometrics "
    "1974;30:89-99.",
    "dagostino": "D'Agostino RB, Nam BH. Evaluation of the performance of survival analysis "
    "models: discrimination and calibration measures. Handbook of Statistics 2003;23:1-25.",
    "fine": "Fine JP, Gray RJ. A proportional hazards model for the subdistribution of a competing "
    "risk. J Am Stat Assoc 1999;94:496-509.",
    "ghawami": "Ghawami S. Good rankings, wrong probabilities: a calibration audit of multimodal "
    "cancer survival models. 2026.",
    "graf": "Graf E, Schmoor C, Sauerbrei W, Schumacher M. Assessment and comparison of prognostic "
    "classification schemes for survival data. Stat Med 1999;18:2529-2545.",
    "harrell": "Harrell FE, Califf RM, Pryor DB, Lee KL, Rosati RA. Evaluating the yield of "
    "medical tests. JAMA 1982;247:2543-2546.",
    "holm": "Holm S. A simple sequentially rejective multiple test procedure. Scand J Stat "
    "1979;6:65-70.",
    "kaplan": "Kaplan EL, Meier P. Nonparametric estimation from incomplete observations. J Am "
    "Stat Assoc 1958;53:457-481.",
    "kattan": "Kattan MW, Gerds TA. The index of prediction accuracy: an intuitive measure useful "
    "for evaluating risk prediction models. Diagn Progn Res 2018;2:7.",
    "mclernon": "McLernon DJ, Giardiello D, Van Calster B, et al. Assessing performance and "
    "clinical usefulness in prediction models with survival outcomes: practical guidance for Cox "
    "proportional hazards models. Ann Intern Med 2023;176:105-114.",
    "platt": "Platt JC. Probabilistic outputs for support vector machines and comparisons to "
    "regularized likelihood methods. In: Advances in Large Margin Classifiers. MIT Press, 1999.",
    "qi": "Qi S, Yu Y, Greiner R. Toward conditional distribution calibration in survival "
    "prediction. Advances in Neural Information Processing Systems 37, 2024.",
    "vickers": "Vickers AJ, Elkin EB. Decision curve analysis: a novel method for evaluating "
    "prediction models. Med Decis Making 2006;26:565-574.",
}
