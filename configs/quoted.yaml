# Published test errors, each a mean over the four horizons. Reports show them beside our runs.
data: [ETTh1, ETTh2, ETTm1, ETTm2, Weather]
usual: # lookback 96
  - model: TimeMixer++
    source: the OLinear paper, arXiv 2505.08550
    mse: [.419, .339, .369, .269, .226]
  - model: TimeEmb
    source: its paper, arXiv 2510.00461, Table 1
    mse: [.425, .362, .368, .265, .237]
    mae: [.425, .390, .384, .308, .262]
  - model: OLinear
    source: its paper, arXiv 2505.08550
    mse: [.424, .367, .374, .270, .237]
    mae: [.424, .388, .377, .313, .260]
  - model: TimeXer
    source: &timexer thuml/TimeXer at commit 7601190, Table 3
    mse: [.437, .367, .382, .274, .241]
    mae: [.437, .396, .397, .322, .271]
  - model: TQNet
    source: ACAT-SCUT/TQNet at commit f9a5de1, Table 2
    mse: [.441, .378, .377, .277, .242]
    mae: [.434, .402, .393, .323, .269]
  - model: PatchTST
    source: *timexer
    mse: [.469, .387, .387, .281, .259]
    mae: [.454, .407, .400, .326, .281]
  - model: iTransformer
    source: *timexer
    mse: [.454, .383, .407, .288, .258]
    mae: [.447, .407, .410, .332, .278]
  - model: DLinear
    source: *timexer
    mse: [.456, .559, .403, .350, .265]
    mae: [.452, .515, .407, .401, .317]
long:
  - model: DUET
    source: &duet decisionintelligence/DUET at commit dcc6e67, the best of lookbacks 96, 336 and 512
    mse: [.398, .334, .338, .2475, .218]
    mae: [.4185, .383, .369, .307, .252]
  - model: TimeBridge
    source: the logs in Hank0626/TimeBridge at commit 0f9a83f, lookback 720
    mse: [.398, .342, .345, .247, .220]
    mae: [.425, .383, .376, .306, .249]
  - model: PatchTST
    source: *duet
    mse: [.4185, .351, .349, .256, .2235]
    mae: [.436, .3945, .381, .314, .261]
