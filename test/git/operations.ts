import fc from 'fast-check'

// Shell commands over a few paths, so that they run into each other. Many fail, and must fail alike on both sides.

const FOLDERS = ['src', 'src/deep', 'dist', 'out', 'out/é x']
const FILES = [
  'a.txt',
  'b.log',
  'c.crlf',
  'src/d.txt',
  'src/e.up',
  'src/deep/f.sh',
  'dist/g.js',
  'dist/h.js',
  'out/i.txt',
]

/** `dist` is both ignored and tracked. */
export const START = `git init -q -b main
  git config filter.up.clean 'tr a-z A-Z'; git config filter.up.smudge cat
  mkdir -p src/deep dist empty
  for file in a.txt src/d.txt src/e.up src/deep/f.sh dist/g.js; do echo $file > $file; done
  printf 'one\\r\\n' > c.crlf; chmod +x src/deep/f.sh; chmod 600 src/d.txt
  git add -A; printf '*.log\\ndist/\\n' > .gitignore; git add -A; git commit -qm first; git tag -a v1 -m v1`

const quoted = (paths: string[]) => fc.constantFrom(...paths).map((path) => `'${path}'`)
const [file, folder, anyPath] = [quoted(FILES), quoted(FOLDERS), quoted([...FILES, ...FOLDERS])]
/** A retry checks a converted file out from its blob, and a move would carry those bytes out from under the rule. */
const movable = quoted(FILES.map((path) => path.replace(/\.(up|crlf)$/, '.txt')))
const digit = fc.integer({ min: 0, max: 9 })
const oneOf = (...words: string[]) => fc.constantFrom(...words)

/** A command with a random value in each gap. */
function sh(parts: TemplateStringsArray, ...gaps: fc.Arbitrary<string | number>[]) {
  return fc.tuple(...gaps).map((values) => String.raw(parts, ...values))
}

const write = fc
  .tuple(file, digit, oneOf('\\n', '\\r\\n'))
  .map(([path, n, end]) => `mkdir -p "$(dirname ${path})"; printf 'text ${n}${end}' > ${path}`)

/** Plain git can miss this edit too, so it is made to read the file again. A checkpoint gets no such help. */
const backdate = fc.tuple(file, digit).map(([path, n]) => {
  const reread = `git ls-files -s ${path} | git update-index --index-info`
  return `echo same ${n} > ${path} && touch -t 200001010000 ${path} && ${reread}`
})

const FILE_OPERATIONS = [
  write,
  write,
  write,
  backdate,
  sh`rm -rf ${anyPath}`,
  sh`mv ${movable} ${file}`,
  sh`mkdir -p ${folder}`,
  sh`rmdir ${oneOf('empty', 'out')}`,
  sh`chmod ${oneOf('600', '640', '644', '700', '755')} ${file}`,
  sh`chmod ${oneOf('700', '750', '755')} ${folder}`,
  sh`ln -sfn ${oneOf('a.txt', 'src', 'nowhere')} link`,
]

const INDEX_OPERATIONS = [
  sh`git add -f ${anyPath}`,
  sh`mkdir -p dist; echo built | tee b.log > dist/h.js; git add -f ${oneOf('b.log', 'dist')}`,
  sh`git add -A`,
  sh`git rm -rq --cached ${anyPath}`,
  sh`git rm -rqf ${anyPath}`,
  sh`git mv ${movable} ${file}`,
  sh`git reset -q -- ${anyPath}`,
  // Whether git rewrites an unchanged file, and so resets its mode, would depend on the times in the index.
  sh`git update-index -q --refresh; git checkout -q -- ${anyPath}`,
  sh`git commit -qm work`,
  sh`git tag ${oneOf('v1', 'v2')} && echo tagged >> a.txt`,
]

// Rules only ever convert more, so no result depends on which bytes a checkout gave a file.
const RULE_OPERATIONS = [
  sh`echo '${oneOf('out/', '*.txt', '!b.log', 'deep')}' >> .gitignore`,
  sh`echo '${oneOf('*.log', 'dist/')}' > .gitignore`,
  sh`echo '${oneOf('*.crlf text', '*.up filter=up')}' >> .gitattributes; git add -u; git add --renormalize .`,
]

const commands = (operations: fc.Arbitrary<string>[]) =>
  fc.array(fc.noBias(fc.oneof(...operations)), { minLength: 2, maxLength: 6 })

export const scenario = fc.noBias(
  fc.record({
    steps: fc.array(
      fc.record({
        commands: commands([...FILE_OPERATIONS, ...INDEX_OPERATIONS, ...RULE_OPERATIONS]),
        /** What a first try does before it fails. */
        mess: fc.option(commands([...FILE_OPERATIONS, ...INDEX_OPERATIONS]), { freq: 2 }),
      }),
      { minLength: 3, maxLength: 5 },
    ),
  }),
)
