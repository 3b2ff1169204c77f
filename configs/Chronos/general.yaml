pretrained: amazon/chronos-2
