defaults:
  drift: 5%                     # MSD may rise this far above the committed baseline's

cases:
  catchment:
    measured:
      path: data/hymod_input.csv          # as published: semicolons, 31.12.2012, nan
      rename: {Date: date, "Discharge[ls-1]": discharge}
    keys: [date]
    groups: [year(date), season(date)]
    calibration: {year(date): [2013, 2014]}   # so the limits judge 2015 and 2016
    variables:
      discharge:
        unit: l/s
        limits: {min_nse: 0.6, max_pbias: 20}
        realism: {min: 0}
      log_discharge:            # errors in droughts, which barely move the plain MSD
        measured_column: discharge
        simulated_column: discharge
        unit: l/s
        transform: log
        limits: {min_nse: 0.6}

  # Errors in the parts can cancel in the total, so each part has its own limits.
  flow_paths:
    measured: data/flow_paths.csv
    keys: [date]
    aggregate: {by: [year(date), month(date)], how: mean}
    drift: off
    variables:
      discharge:
        unit: l/s
        limits: {min_nse: 0.7, max_pbias: 5}
      baseflow:
        unit: l/s
        limits: {min_nse: 0.4, max_pbias: 35}
      quickflow:
        unit: l/s
        limits: {min_nse: 0.45, max_pbias: 30}

  soybean:
    measured:
      path: data/soybean.csv
      rename: {Plot: plot, Variety: variety, Year: year, Time: day, weight: leaf_weight}
    keys: [variety, year, day]
    time: day
    replicate: plot
    groups: [variety, year]
    variables:
      leaf_weight:
        unit: g
        limits: {max_rmsd: 0.7}
        f_test: {alpha: 0.05}             # no lack of fit beyond the scatter of the plots
        equivalence: {tolerance: 0.75}    # and evidence that the true error is under 0.75 g
        realism: {min: 0, increasing: day}

  barley:
    measured: data/barley.csv
    keys: [variety, site, year]
    trial: {genotype: variety, environment: [site, year]}
    calibration: {year: 1931}             # so the limits judge 1932
    variables:
      yield:
        unit: bu/acre
        limits: {max_msd_genotype: 8, max_msd_interaction: 25, max_yield_loss: 15}

  oats:
    measured:
      path: data/oats.csv
      rename: {Block: block, Variety: variety}
    keys: [variety, nitro]
    replicate: block
    trial: {genotype: variety, environment: nitro, denoise: true}
    variables:
      yield:
        unit: lb/4
        limits: {max_rmsd: 1.5, min_winner_agreement: 1}
