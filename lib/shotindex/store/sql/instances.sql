-- A row for each box of each moment, but for moments that a person has judged absent.
SELECT model, concept, moment_id, shot_id, file_id, media, time_s, probability, instance, found.*
FROM {moments} LATERAL VIEW POSEXPLODE(instances) boxes AS instance, found
WHERE verdict IS NOT FALSE
