"use strict";
// Draws a take of the scene with WebGL2, lit as scene/pictures/raster.py lights the still pictures.

const VERTEX_SHADER = `#version 300 es
layout(location = 0) in vec3 point;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec3 paint;
layout(location = 3) in mat4x3 place;
uniform mat3 axes;
uniform vec3 centre, scale;
out vec3 seen, smoothNormal, painted;
void main() {
  seen = (place * vec4(point, 1.0) - centre) * axes;
  smoothNormal = (mat3(cross(place[1], place[2]), cross(place[2], place[0]), cross(place[0], place[1])) * normal) * axes;
  painted = paint;
  gl_Position = vec4(seen * scale, 1.0);
}`;
const FRAGMENT_SHADER = `#version 300 es
precision highp float;
in vec3 seen, smoothNormal, painted;
uniform sampler2D image;
uniform bool textured;
uniform vec3 colour;
uniform vec4 tint;
uniform float opacity;
out vec4 shown;
void main() {
  vec3 n = normalize(cross(normalize(dFdx(seen)), normalize(dFdy(seen)))), gentle = smoothNormal / max(length(smoothNormal), 1e-30);
  if (abs(dot(n, gentle)) > 0.7) n = gentle * sign(dot(n, gentle));
  vec3 texel = pow(texture(image, vec2(painted.x, 1.0 - painted.y)).rgb, vec3(2.2));
  vec3 base = mix(colour * (textured ? texel : painted), tint.rgb, tint.a);
  float light = 0.24 + 0.1 * n.y + 0.22 * n.z + 0.62 * max(dot(n, vec3(-0.42, 0.62, 0.66)), 0.0);
  float shine = 0.06 * pow(max(dot(n, vec3(-0.23, 0.34, 0.91)), 0.0), 32.0);
  vec3 lit = min((base + 0.012) * light + shine, 1.0);
  shown = vec4(pow(lit * (1.0 - 0.22 * lit), vec3(1.0 / 2.2)), 1.0) * opacity;
}`;

class Renderer {
  constructor(gl, scene, images) {
    Object.assign(this, { gl, scene, meshes: new Map(), program: gl.createProgram() });
    for (const [kind, source] of [[gl.VERTEX_SHADER, VERTEX_SHADER], [gl.FRAGMENT_SHADER, FRAGMENT_SHADER]]) {
      const shader = gl.createShader(kind);
      gl.shaderSource(shader, source);
      gl.compileShader(shader);
      gl.attachShader(this.program, shader);
    }
    gl.linkProgram(this.program);
    gl.useProgram(this.program);
    this.uniforms = Object.fromEntries(["axes", "centre", "scale", "textured", "colour", "tint", "opacity"]
      .map((name) => [name, gl.getUniformLocation(this.program, name)]));
    // The last is blank, so that one is bound even in a scene with none.
    this.textures = [...images, new ImageData(1, 1)].map((image, number) => {
      const texture = gl.createTexture();
      gl.bindTexture(gl.TEXTURE_2D, texture);
      gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGBA, gl.RGBA, gl.UNSIGNED_BYTE, image);
      const [across, up] = (scene.textures[number]?.wraps ?? []).map((wrap) => ({ clamp: gl.CLAMP_TO_EDGE, mirror: gl.MIRRORED_REPEAT })[wrap]);
      gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_WRAP_S, across ?? gl.REPEAT);
      gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_WRAP_T, up ?? gl.REPEAT);
      gl.generateMipmap(gl.TEXTURE_2D);
      return texture;
    });
    gl.enable(gl.DEPTH_TEST);
    gl.enable(gl.BLEND);
    gl.blendFunc(gl.ONE, gl.ONE_MINUS_SRC_ALPHA);
  }

  // Places are sent relative to `origin`, since float32 is too coarse far from the scene's own.
  pose(take, moment, origin) {
    Object.assign(this, { take, origin });
    for (const number of take.parts) {
      const mesh = this.meshOf(number), points = pointsAt(this.scene, take, number, moment);
      if (points !== mesh.points) {
        mesh.points = points;
        this.fill(mesh.buffers[0], points);
        this.fill(mesh.buffers[1], pointNormals(points, this.scene.parts[number].triangles));
      }
      this.fill(mesh.buffers[3], matricesAt(take, number, moment).map((value, i) => (i % 12 < 9 ? value : value - origin[i % 3])));
    }
  }

  // `tints` maps parts' paths to colours. What is tinted shows faintly through what hides it.
  draw({ axes, centre, pxPerM, depth }, tints, withColliders) {
    const { gl, uniforms } = this, { canvas } = gl, parts = this.scene.parts;
    gl.viewport(0, 0, canvas.width, canvas.height);
    gl.depthMask(true);
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
    gl.uniformMatrix3fv(uniforms.axes, false, axes.flat());
    gl.uniform3fv(uniforms.centre, centre.map((value, i) => value - this.origin[i]));
    gl.uniform3f(uniforms.scale, 2 * pxPerM / canvas.clientWidth, 2 * pxPerM / canvas.clientHeight, -1 / depth);
    const drawn = this.take.parts.filter((number) => !parts[number].collider);
    const tinted = drawn.filter((number) => tints.has(parts[number].path));
    const colliders = withColliders ? this.take.parts.filter((number) => parts[number].collider) : [];
    this.pass(drawn.filter((number) => !tints.has(parts[number].path)), tints, 1, gl.LESS);
    this.pass(tinted, tints, 0.3, gl.GREATER);
    this.pass(tinted, tints, 1, gl.LEQUAL);
    this.pass(colliders, new Map(), 0.3, gl.ALWAYS);
  }

  pass(numbers, tints, opacity, depthTest) {
    const { gl, uniforms } = this;
    gl.depthFunc(depthTest);
    gl.depthMask(opacity === 1);
    gl.uniform1f(uniforms.opacity, opacity);
    for (const number of numbers) {
      const part = this.scene.parts[number];
      gl.bindVertexArray(this.meshOf(number).array);
      gl.bindTexture(gl.TEXTURE_2D, this.textures.at(part.texture ?? -1));
      gl.vertexAttrib3f(2, 1, 1, 1);
      gl.uniform1i(uniforms.textured, part.uvs ? 1 : 0);
      gl.uniform3fv(uniforms.colour, part.colour);
      gl.uniform4fv(uniforms.tint, tints.get(part.path) ?? [0, 0, 0, 0]);
      gl.drawElementsInstanced(gl.TRIANGLES, part.triangles.length, gl.UNSIGNED_INT, 0, part.copies);
    }
  }

  meshOf(number) {
    if (this.meshes.has(number)) return this.meshes.get(number);
    const { gl } = this, part = this.scene.parts[number];
    const mesh = { array: gl.createVertexArray(), buffers: [0, 1, 2, 3].map(() => gl.createBuffer()) };
    const attach = (location, buffer, size, stride = 0, offset = 0) => {
      gl.bindBuffer(gl.ARRAY_BUFFER, mesh.buffers[buffer]);
      gl.enableVertexAttribArray(location);
      gl.vertexAttribPointer(location, size, gl.FLOAT, false, stride, offset);
    };
    gl.bindVertexArray(mesh.array);
    gl.bindBuffer(gl.ELEMENT_ARRAY_BUFFER, gl.createBuffer());
    gl.bufferData(gl.ELEMENT_ARRAY_BUFFER, new Uint32Array(part.triangles), gl.STATIC_DRAW);
    attach(0, 0, 3);
    attach(1, 1, 3);
    if (part.uvs || part.colours) {
      attach(2, 2, part.uvs ? 2 : 3);
      this.fill(mesh.buffers[2], part.uvs ?? part.colours);
    }
    for (const column of [0, 1, 2, 3]) {
      attach(3 + column, 3, 3, 48, 12 * column);
      gl.vertexAttribDivisor(3 + column, 1);
    }
    this.meshes.set(number, mesh);
    return mesh;
  }

  fill(buffer, values) {
    this.gl.bindBuffer(this.gl.ARRAY_BUFFER, buffer);
    this.gl.bufferData(this.gl.ARRAY_BUFFER, new Float32Array(values), this.gl.DYNAMIC_DRAW);
  }
}

// A point on a sharp edge gets none, so that its faces are shaded flat.
function pointNormals(p, triangles) {
  const normals = new Float64Array(p.length), faces = new Float64Array(triangles.length);
  for (let t = 0; t < triangles.length; t += 3) {
    const a = 3 * triangles[t], b = 3 * triangles[t + 1], c = 3 * triangles[t + 2];
    for (let i = 0; i < 3; i++) {
      const j = (i + 1) % 3, k = (i + 2) % 3;
      faces[t + i] = (p[b + j] - p[a + j]) * (p[c + k] - p[a + k]) - (p[b + k] - p[a + k]) * (p[c + j] - p[a + j]);
      normals[a + i] += faces[t + i];
      normals[b + i] += faces[t + i];
      normals[c + i] += faces[t + i];
    }
  }
  [normals, faces].forEach(normalise);
  triangles.forEach((point, corner) => {
    const n = 3 * point, f = corner - corner % 3;
    const bend = normals[n] * faces[f] + normals[n + 1] * faces[f + 1] + normals[n + 2] * faces[f + 2];
    if (bend < 0.7 && (faces[f] || faces[f + 1] || faces[f + 2])) normals.fill(0, n, n + 3);
  });
  return normals;
}

function normalise(v) {
  for (let at = 0; at < v.length; at += 3) {
    const length = Math.sqrt(v[at] ** 2 + v[at + 1] ** 2 + v[at + 2] ** 2) || 1;
    for (let i = at; i < at + 3; i++) v[i] /= length;
  }
}
