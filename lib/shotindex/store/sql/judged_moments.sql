-- Moment scores in which a person's verdict takes the place of the model's probability.
-- Present wins where verdicts share a moment, since it needs only a part of it.
WITH said AS (
  SELECT *, CASE
    WHEN EXISTS (
      SELECT 1 FROM {verdicts} v WHERE v.present AND v.concept = s.concept
        AND v.file_id = s.file_id AND s.start_s BETWEEN v.first_s AND v.last_s
    ) THEN 1
    WHEN EXISTS (
      SELECT 1 FROM {verdicts} v WHERE v.concept = s.concept
        AND v.file_id = s.file_id AND s.start_s BETWEEN v.first_s AND v.last_s
    ) THEN 0
  END AS verdict
  FROM {scores} s
)
SELECT model, concept, moment_id, shot_id, file_id, media, shot, start_s, end_s, time_s, score,
       x0, y0, x1, y1, views, instances, version,
       FLOAT(COALESCE(verdict, probability)) AS probability, BOOLEAN(verdict) AS verdict
FROM said
