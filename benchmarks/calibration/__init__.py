"""How often each interval covers the truth, and each test rejects a true null: python -m benchmarks.calibration"""
